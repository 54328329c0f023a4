#include "weft/sources.h"

#include <catch2/catch.hpp>
#include <zlib.h>

#include "formats/npy.h"
#include "formats/tfrecord.h"
#include "support/elements.h"
#include "support/scratch_folder.h"
#include "weft/batches.h"
#include "weft/tensor_io.h"

namespace weft::test {
namespace {

using Catch::Contains;
using namespace std::string_literals;

Tensors all_of(const Source& source) {
  return Batches(source, {.size = 1'000'000}).next().value_or(Tensors());
}

TEST_CASE("records come back from plain and compressed files") {
  const ScratchFolder folder;
  // The first one's length begins as a gzip file does.
  const Texts records{std::string(0x8b1f, 'a'), "", std::string(700'000, 'b'), "c\0d"s};
  for (const char* name : {"a", "b.gz"}) {
    TfRecordWriter writer(folder / name);
    for (const std::string& record : records) writer.write(record);
    CHECK(!exists(folder / name));
    writer.close();
  }
  CHECK(file_size(folder / "b.gz") < 5000);
  Texts twice = records;
  twice.insert(twice.end(), records.begin(), records.end());
  CHECK((texts_in(all_of(tfrecord_source(
             {folder / "a", folder.write("none", ""), folder / "b.gz"}))[0]) == twice));
  CHECK_THROWS_WITH(tfrecord_source({folder / "absent"}),
                    Contains("NOT_FOUND") && Contains("absent"));
}

TEST_CASE("records come back from zlib's format, unless it is cut short") {
  const Texts records{"a", std::string(700'000, 'b')};
  const std::string plain = framed(records[0]) + framed(records[1]);
  std::string packed(plain.size(), 0);
  uLongf size = packed.size();
  REQUIRE(compress(reinterpret_cast<Bytef*>(packed.data()), &size,
                   reinterpret_cast<const Bytef*>(plain.data()), plain.size()) == Z_OK);
  packed.resize(size);
  const ScratchFolder folder;
  CHECK((texts_in(all_of(tfrecord_source({folder.write("z", packed)}))[0]) == records));
  CHECK(all_of(tfrecord_source({folder.write("z", packed + packed)}))[0].count() == 4);
  CHECK_THROWS_WITH(all_of(tfrecord_source({folder.write("z", packed.substr(0, size - 2))})),
                    Contains("cut short"));
}

TEST_CASE("a damaged record names its file and offset") {
  const ScratchFolder folder;
  TfRecordWriter writer(folder / "good");
  writer.write("first");
  writer.write("second");
  writer.close();
  const std::string good = read_file(folder / "good");
  for (std::size_t i = 21; i < good.size(); ++i) {
    std::string flipped = good;
    flipped[i] ^= 0x40;
    for (const std::string& bad : {flipped, good.substr(0, std::max<std::size_t>(i, 22))}) {
      CHECK_THROWS_WITH(all_of(tfrecord_source({folder.write("bad", bad)})),
                        Contains("DATA_LOSS") && Contains("bad\", in the record at offset 21"));
    }
  }
}

TEST_CASE("arrays are read by rows, and zipped whatever their chunks") {
  const ScratchFolder folder;
  const Tensor wide(i32, {3000, 50});
  for (int i = 0; int& element : wide.data<int>()) element = i++;
  write_npy(wide, folder / "wide.npy");
  folder.write("labels", "\0\0\x08\x01\0\0\x0b\xb8"s + std::string(3000, 7));
  const Tensors both =
      all_of(zip({npy_source(folder / "wide.npy"), idx_source(folder / "labels")}));
  CHECK(both[0].shape() == wide.shape());
  CHECK((numbers_in(both[0]) == numbers_in(wide) && numbers_in(both[1]) == Numbers(3000, 7)));
  CHECK_THROWS_WITH(all_of(zip({idx_source(folder / "labels"), tensor_source({wide.rows(0, 9)})})),
                    Contains("source 1 has fewer"));

  std::string fortran = npy_bytes(wide);
  fortran.replace(fortran.find("False"), 5, "True ");
  CHECK((numbers_in(all_of(npy_source(folder.write("f.npy", fortran)))[0]) ==
         numbers_in(parse_npy(fortran))));
}

const std::vector<Column> columns{
    {"name", DType::string}, {"price", f64}, {"count", i32, {}, Tensor::scalar(-1)}};

TEST_CASE("a table reads the same however a spreadsheet saved it") {
  const std::string text =
      GENERATE(as<std::string>{}, "name,price,count\n\"a, \"\"b\"\"\",1234.5,2000\nc,-0.125,\n",
               "\xEF\xBB\xBFName,PRICE,Count\r\n\"a, "
               "\"\"b\"\"\",\"1,234.5\",\"2,000\"\r\n\r\nc,-0.125,\r\n,,\r\n",
               "sep=;\rcount;note;price;name\r2.000;\"x\ny\";1.234,5;a, \"b\"\r;;\u22120,125;c",
               "Prices, by name\n\n name \t price \tcount\t\t\na, \"b\"\t1 234.5\t2000.0\n c "
               "\t-1.25E-1\t\n");
  const ScratchFolder folder;
  const Tensors table = all_of(csv_source(folder.write("t.csv", text), columns));
  CHECK(texts_in(table[0]) == Texts{"a, \"b\"", "c"});
  CHECK(numbers_in(table[1]) == Numbers{1234.5, -0.125});
  CHECK(numbers_in(table[2]) == Numbers{2000, -1});
}

TEST_CASE("a table's faults and doubts name their line") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"name;price;count\na;1.234;1\n",
       "line 2, column \"price\": \"1.234\" could be 1.234 or 1234"},
      {"name,price,count\n\na,,1\n", "line 3, column \"price\": \"\" is empty"},
      {"name,price,count\na,1,2.5\n", "not a whole number"},
      {"name,price,count\na,1,3000000000\n", "does not fit i32"},
      {"name,price,count\na,1,5,2\n", "line 2: the row has 4 fields"},
      {"name,price,count\n\"a,1,2\n", "line 2: a quote is never closed"},
      {"name,prize,count\na,1,2\n", "no column \"price\"; did you mean \"prize\""},
      {"name,price,count,price\n", "several columns"},
      {"\xFF\xFEn", "UTF-16"},
      {"name,price,count\na,1\n", "line 2: the row has 2 fields"},
      {"name,price,count\na,1,1\nb,2,1\nTotal,3,2\n",
       "line 4, column \"price\": \"3\" is the total"},
      {"name,price,count\nZ\xFCrich,1,1\n", "is not UTF-8"},
      {"name,price,count\na,NaN,1\n", "is missing"},
      {"name,price,count\na,1e999,1\n", "does not fit f64"},
      {"name\tprice\tcount\n\"a\t1\t1\nb\"\t2\t2\n", "line 2: a quote seems to take in"},
      {"name,price,count\n\"a,1,1\nb \"c,2,2\n", "line 2: a quote seems to take in"},
  }));
  const ScratchFolder folder;
  CHECK_THROWS_WITH(all_of(csv_source(folder.write("t.csv", text), columns)),
                    Contains("t.csv") && Contains(message));
}

TEST_CASE("options settle what a table leaves open") {
  const ScratchFolder folder;
  const Source source = csv_source(folder.write("t.csv", "a;1.234;1\n"), columns,
                                   {.decimal_mark = ',', .has_header = false});
  CHECK(numbers_in(all_of(source)[1]) == Numbers{1234});
}

TEST_CASE("missing cells, repeated headers and texts that start with a quote are all read") {
  const ScratchFolder folder;
  const std::vector<Column> optional{{"a", f32, {}, Tensor::scalar(-1)},
                                     {"b", DType::string, {}, Tensor::scalar("none"s)}};
  const Tensors table =
      all_of(csv_source(folder.write("t.csv", "a,b\n1,total\n,\n\na,b\nNA,\"so\" good\nnan,NA\n"),
                        optional, {.missing = {"NA"}}));
  CHECK(numbers_in(table[0]) == Numbers{1, -1, -1, -1});
  CHECK(texts_in(table[1]) == Texts{"total", "none", "\"so\" good", "none"});
  CHECK(numbers_in(all_of(csv_source(folder.write("t.csv", "a\n1\n\"\"\n3\n"),
                                     {optional[0]}))[0]) == Numbers{1, -1, 3});
}

TEST_CASE("a comma that comes late in a table is not guessed at") {
  const ScratchFolder folder;
  std::string text = "x\ty\n";
  for (int i = 0; i < 1000; ++i) text += "7\t1\n";
  CHECK_THROWS_WITH(all_of(csv_source(folder.write("t.csv", text + "1,250\t1\n"), {{"x"}})),
                    Contains("line 1002") && Contains("could be"));
  CHECK_THROWS_WITH(csv_source("/dev/null", {{"x"}}), Contains("read more than once"));
}

TEST_CASE("a writer that is not closed keeps its records, unless an exception ends it") {
  const ScratchFolder folder;
  TfRecordWriter(folder / "a").write("kept");
  const auto interrupted = [&] {
    TfRecordWriter writer(folder / "a");
    writer.write("half");
    throw std::runtime_error("interrupted");
  };
  CHECK_THROWS(interrupted());
  CHECK(texts_in(all_of(tfrecord_source({folder / "a"}))[0]) == Texts{"kept"});
}

}  // namespace
}  // namespace weft::test
