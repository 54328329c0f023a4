#include "formats/wav.h"

#include <cstring>

#include "core/text.h"
#include "formats/bytes.h"

namespace weft {
namespace {

constexpr int pcm_format = 1;
constexpr int extensible_format = 0xFFFE;

template <class T>
T field(std::string_view bytes, std::size_t offset) {
  require(offset + sizeof(T) <= bytes.size(), "the WAV header is cut short");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

// The content of the first chunk of that name.
std::string_view chunk(std::string_view chunks, std::string_view name) {
  constexpr std::size_t header_size = 8;
  while (chunks.size() >= header_size) {
    const std::size_t size = field<std::uint32_t>(chunks, 4);
    const std::string_view content = chunks.substr(header_size, size);
    require(content.size() == size, "the WAV chunk ", quote(chunks.substr(0, 4)), " is cut short");
    if (chunks.starts_with(name)) return content;
    chunks.remove_prefix(std::min(header_size + size + size % 2, chunks.size()));
  }
  fail(Code::invalid_argument, "the WAV file has no ", quote(name), " chunk");
}

}  // namespace

Sound decode_wav(std::string_view bytes) {
  require(bytes.size() >= 12 && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WAVE",
          "the bytes are not a WAV file");
  const std::string_view chunks = bytes.substr(12);
  const std::string_view format = chunk(chunks, "fmt ");
  int encoding = field<std::uint16_t>(format, 0);
  if (encoding == extensible_format) encoding = field<std::uint16_t>(format, 24);
  const int bits = field<std::uint16_t>(format, 14);
  require(encoding == pcm_format && bits == 16, "a WAV file must be 16-bit PCM, and this has ",
          bits, " bits in format ", encoding);
  const std::int64_t channels = field<std::uint16_t>(format, 2);
  require(channels > 0, "the WAV file has no channels");

  const std::string_view data = chunk(chunks, "data");
  const std::int64_t count = std::ssize(data) / (2 * channels);
  return {tensor_from_bytes(i16, {count, channels}, data.substr(0, 2 * count * channels)),
          field<std::int32_t>(format, 4)};
}

}  // namespace weft
