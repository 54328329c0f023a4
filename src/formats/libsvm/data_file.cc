#include <ostream>

#include "formats/libsvm/text.h"

namespace weft::svm {

Data read_data(const std::filesystem::path& path) {
  Lines lines(path);
  Data data;
  // Growing would copy them. Room that is never touched costs nothing, and an entry takes 4 bytes
  // or more.
  std::error_code no_size;
  const std::size_t most =
      std::min<std::uintmax_t>(std::filesystem::file_size(path, no_size) / 4, 1 << 27);
  data.rows.indices.reserve(no_size ? 0 : most);
  data.rows.values.reserve(no_size ? 0 : most);
  naming_file(path, [&] {
    while (lines.next()) {
      data.labels.push_back(lines.number());
      lines.entries(data.rows);
    }
    require(!data.labels.empty(), "has no rows");
  });
  return data;
}

void write_data(const Data& data, std::ostream& out, std::optional<int> digits) {
  require(std::ssize(data.labels) == data.rows.size(), "there are ", data.labels.size(),
          " labels for ", data.rows.size(), " rows");
  for (std::int64_t row = 0; row < data.rows.size(); ++row) {
    std::string line;
    append_number(line, data.labels[row]);
    append_entries(line, data.rows, row, digits);
    out << line;
  }
}

}  // namespace weft::svm
