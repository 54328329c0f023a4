#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

struct gzFile_s;

namespace weft {

// About how much a source reads at a time.
inline constexpr std::int64_t chunk_bytes = 1 << 18;

inline std::int64_t rows_per_chunk(std::int64_t row_elements, std::int64_t element_bytes) {
  return 1 + chunk_bytes / element_bytes / (row_elements > 0 ? row_elements : 1);
}

// Throws for a pipe, whose bytes would go to the first reader alone.
void require_rereadable(const std::filesystem::path& path);

// A file that is read from start to end, through gzip if it is compressed. Only the constructor's
// errors name it.
class ByteStream {
 public:
  explicit ByteStream(const std::filesystem::path& path, bool may_be_gzip = true);
  // For a file in zlib's own format, which too many plain files begin like for it to be guessed.
  static ByteStream of_zlib(const std::filesystem::path& path);

  // Gives how many bytes there were. Reaching the end is what checks gzip's checksum.
  std::size_t read(std::span<std::byte> into);
  bool fill(std::span<std::byte> into) { return read(into) == into.size(); }
  // Up to `count` bytes. Memory follows what is there, not what is asked for.
  std::string read(std::uint64_t count);

 private:
  struct Inflater;

  std::shared_ptr<Inflater> zlib_;
  std::shared_ptr<gzFile_s> gzip_;
  std::shared_ptr<std::FILE> plain_;
  // Since 1.3.2, zlib forgets at the next read that it has met an early end.
  bool is_cut_short_ = false;
};

}  // namespace weft
