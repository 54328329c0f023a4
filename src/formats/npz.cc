// A zip archive with one .npy file for each tensor.

#include <zip.h>

#include <deque>

#include "formats/files.h"
#include "formats/input_file.h"
#include "formats/npy.h"
#include "formats/weight_files.h"

namespace weft {
namespace {

constexpr std::string_view suffix = ".npy";
constexpr std::size_t block_bytes = 1 << 16;

template <auto release, class T>
auto owned(T* pointer) {
  return std::unique_ptr<T, decltype([](T* held) { release(held); })>(pointer);
}

// The size that the archive declares may be false, so memory is taken only as bytes arrive.
// Reading to the end also checks the CRC.
std::string read_to_end(zip_file_t* file) {
  std::string bytes;
  char block[block_bytes];
  while (const zip_int64_t count = zip_fread(file, block, sizeof block)) {
    if (count < 0) fail(Code::data_loss, "is damaged: ", zip_file_strerror(file));
    bytes.append(block, count);
  }
  return bytes;
}

Tensor read_member(zip_t* archive, zip_int64_t index) {
  const auto file = owned<zip_fclose>(zip_fopen_index(archive, index, 0));
  if (!file) fail(Code::data_loss, "cannot be read: ", zip_strerror(archive));
  return parse_npy(read_to_end(file.get()));
}

void require_written(bool holds, zip_t* archive) {
  if (!holds) fail(Code::invalid_argument, "cannot make an .npz archive: ", zip_strerror(archive));
}

// Fills `memory`, since libzip's own way of replacing a file does not wait for the disk.
void build_archive(zip_source_t* memory, const std::map<std::string, Tensor>& tensors) {
  std::deque<std::string> members;
  auto archive = owned<zip_discard>(zip_open_from_source(memory, ZIP_TRUNCATE, nullptr));
  if (!archive) throw std::bad_alloc();
  zip_source_keep(memory);
  std::string note = tensors.contains(note_key) ? tensors.at(note_key).item<std::string>() : "";
  for (const auto& [key, tensor] : tensors) {
    if (key == note_key) continue;
    require(key.find('\0') == std::string::npos, "the name ", quote(key), " has a NUL");
    const std::string& bytes = members.emplace_back(npy_bytes(tensor));
    zip_source_t* source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
    const zip_int64_t index =
        zip_file_add(archive.get(), cat(key, suffix).c_str(), source, ZIP_FL_ENC_GUESS);
    if (index < 0) zip_source_free(source);
    require_written(
        index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0,
        archive.get());
    const auto length = static_cast<zip_uint16_t>(std::min<std::size_t>(note.size(), UINT16_MAX));
    require_written(zip_file_set_comment(archive.get(), index, note.data(), length, 0) == 0,
                    archive.get());
    note.erase(0, length);
  }
  require_written(zip_close(archive.get()) == 0, archive.get());
  static_cast<void>(archive.release());
}

}  // namespace

TensorReaders open_npz(const std::filesystem::path& path) {
  // This reports a missing or unreadable file with the right code.
  const InputFile file(path);
  require(file.size() >= 2 && file.read(0, 2) == "PK", quote(path.native()),
          " is not an .npz archive; write one with numpy.savez");
  const std::shared_ptr<zip_t> archive =
      owned<zip_discard>(zip_open(path.c_str(), ZIP_RDONLY, nullptr));
  if (!archive) fail(Code::data_loss, quote(path.native()), " is damaged or cut short");

  TensorReaders readers;
  std::string note;
  for (zip_int64_t i = 0, count = zip_get_num_entries(archive.get(), 0); i < count; ++i) {
    const char* text = zip_get_name(archive.get(), i, 0);
    const std::string name = text ? text : "";
    require(name.ends_with(suffix), quote(path.native()), " is not an .npz archive: it holds ",
            quote(name));
    if (const char* comment = zip_file_get_comment(archive.get(), i, nullptr, 0)) note += comment;
    readers[name.substr(0, name.size() - suffix.size())] = [=] {
      return naming_file(cat(path.native(), '/', name),
                         [&] { return read_member(archive.get(), i); });
    };
  }
  if (!note.empty()) readers[note_key] = [note] { return Tensor::scalar(note); };
  return readers;
}

void write_npz(const std::filesystem::path& path, const std::map<std::string, Tensor>& tensors) {
  FileReplacement file(path);
  if (tensors.empty()) {
    // libzip writes nothing for an archive that has no members.
    file.write("PK\5\6" + std::string(18, '\0'));
    return file.commit();
  }
  const auto memory = owned<zip_source_free>(zip_source_buffer_create(nullptr, 0, 0, nullptr));
  if (!memory) throw std::bad_alloc();
  build_archive(memory.get(), tensors);
  if (zip_source_open(memory.get()) != 0) throw std::bad_alloc();
  char block[block_bytes];
  while (const zip_int64_t count = zip_source_read(memory.get(), block, sizeof block)) {
    if (count < 0) fail(Code::internal, "cannot read back the archive");
    file.write({block, static_cast<std::size_t>(count)});
  }
  file.commit();
}

}  // namespace weft
