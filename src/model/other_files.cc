#include "model/other_files.h"

#include <set>

#include "core/text.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + '\'';
}

// On a line of its own, ready to be pasted into a shell.
std::string export_command(std::string_view keras_file) {
  return cat("\n  KERAS_BACKEND=tensorflow python -c 'import keras, sys; ",
             "keras.saving.load_model(sys.argv[1], compile=False).export(sys.argv[2])' ",
             shell_word(keras_file), " exported");
}

[[noreturn]] void refuse(const fs::path& path, std::string_view what) {
  fail(Code::invalid_argument, quote(path.native()), ' ', what);
}

[[noreturn]] void refuse_keras(const fs::path& path) {
  refuse(path,
         "is a Keras model, which names Python classes and holds no graph. Export it as a "
         "SavedModel, and load the folder \"exported\":" +
             export_command(path.native()));
}

}  // namespace

void refuse_other_file(const fs::path& path, std::string_view bytes) {
  const std::string name = path.filename();
  const std::string extension = path.extension();
  const bool is_zip = bytes.starts_with("PK\3\4");
  const bool is_hdf5 = bytes.starts_with("\x89HDF");
  // Keras puts its JSON files first, and a checkpoint's table ends in LevelDB's magic number.
  const bool is_keras_zip = is_zip && bytes.substr(0, 1024).find("keras_version") != bytes.npos;
  const bool is_table = bytes.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb");

  if (bytes.empty()) refuse(path, "is empty");
  if (is_hdf5 && name.ends_with(".weights.h5"))
    refuse(path, "holds only a Keras model's weights; load them in Python, and call model.export");
  if (is_hdf5 || is_keras_zip || (is_zip && extension == ".keras")) refuse_keras(path);
  if (is_table || extension.starts_with(".data-") || bytes.starts_with("model_checkpoint_path")) {
    refuse(path,
           "belongs to a checkpoint, which holds no graph; load the .meta or .pb file, with "
           "the checkpoint's prefix as --restore or ModelOptions::checkpoint");
  }
  if (extension == ".safetensors" || extension == ".npz" || bytes.starts_with("\x93NUMPY")) {
    refuse(path,
           "holds only tensors, and no graph; restore_weights puts such weights into a "
           "graph that you build or load");
  }
  if (bytes.size() > 8 && bytes.substr(4, 4) == "TFL3")
    refuse(path, "is a TensorFlow Lite model; load the SavedModel that it was converted from");
  if (extension == ".pt" || extension == ".pth" || bytes.starts_with("\x80\2"))
    refuse(path, "is a PyTorch file or a pickle; export the model with torch.onnx.export");
  if (is_zip || bytes.starts_with("\x1f\x8b") || extension == ".tar")
    refuse(path, "is an archive; unpack it, and load the model that is inside");
}

void refuse_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder / "model.weights.h5", error) && fs::exists(folder / "config.json", error))
    refuse_keras(folder);
  std::set<std::string> models;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    std::error_code ignored;
    if (path.extension() == ".meta" || path.extension() == ".pb" || path.extension() == ".pbtxt" ||
        path.extension() == ".onnx" || fs::exists(path / "saved_model.pb", ignored)) {
      models.insert(path);
    }
  }
  fail(Code::not_found, quote(folder.native()), " is not a SavedModel: it has no saved_model.pb",
       models.empty() ? "" : cat("; did you mean ", quote(*models.rbegin()), '?'));
}

std::string xla_advice() {
  return "holds a program for the XLA compiler in place of TensorFlow's ops, as an export from JAX "
         "does. Export a Keras model again from its .keras file, with the TensorFlow backend:" +
         export_command("model.keras");
}

}  // namespace weft
