#pragma once

// Examples in files, read a little at a time. See docs/data.md.

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/signature.h"

#pragma GCC visibility push(default)
namespace weft {

// One part of every example, such as its image or its label.
struct Column {
  std::string name;
  DType dtype = f32;
  // Of one example.
  Shape shape;
  // Where a record or a cell lacks it, it is this. Without one, that is an error.
  Tensor fallback;
};

// Each call gives the next examples: for each column, a tensor with a row for each of them. At the
// end it gives no tensors.
using Reader = std::function<Tensors()>;

// Examples that can be read from the start any number of times, by any thread.
struct Source {
  std::vector<Column> columns;
  std::function<Reader()> open;
};

// One column of strings: the records of each file in turn. Each may be compressed with gzip.
// A damaged record is DATA_LOSS, with the file's name and the record's offset.
Source tfrecord_source(std::vector<std::filesystem::path> files);

// These two have one column: the rows of the array. An IDX file may be compressed with gzip.
Source idx_source(const std::filesystem::path& file);
Source npy_source(const std::filesystem::path& file);

struct CsvOptions {
  // By default, whichever of comma, semicolon, tab and bar fits the header.
  char separator = 0;
  // '.' or ','. By default the file's numbers tell, and one that they leave in doubt is an error.
  char decimal_mark = 0;
  // Without a header, the columns are the first of each row, in order.
  bool has_header = true;
  // Texts that mean what an empty cell does, such as "NA". Among numbers, "NaN" always does.
  std::vector<std::string> missing;
};

// The named columns of a UTF-8 table, perhaps compressed with gzip. Each is a scalar: a number, a
// bool or a string.
Source csv_source(const std::filesystem::path& file, std::vector<Column> columns,
                  CsvOptions options = {});

// The rows of tensors in memory, which are not copied.
Source tensor_source(Tensors columns);

// The columns of all the sources, which must have equally many examples.
Source zip(std::vector<Source> sources);

// A tf.Example. Integers and bools become int64 features, and floats become f32 ones.
std::string serialize_example(const NamedTensors& features);

// Writes a TFRecord file, with gzip if its name ends in ".gz". It takes the place of what was there
// only in `close`.
class TfRecordWriter {
 public:
  explicit TfRecordWriter(const std::filesystem::path& file);
  // Closes the file, and throws if it cannot. If an exception ends its life, the old file stays.
  ~TfRecordWriter() noexcept(false);

  void write(std::string_view record);
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft
#pragma GCC visibility pop
