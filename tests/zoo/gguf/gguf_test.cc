#include <catch2/catch.hpp>

#include <cstring>
#include <numeric>
#include <random>

#include "support/elements.h"
#include "support/gguf_writer.h"
#include "support/scratch_folder.h"
#include "weft/session.h"
#include "zoo/gguf/gguf_file.h"

namespace weft::test {
namespace {

using Catch::Contains;
using std::int64_t, std::uint64_t;
using zoo::GgufFile;
using Block = const std::uint8_t*;

GgufFile open(const std::string& bytes) { return GgufFile(ScratchFolder().write("a.gguf", bytes)); }

float half(Block at) {
  Float16 value;
  std::memcpy(&value.bits, at, 2);
  return float(value);
}

int bits(int byte, int first, int count) { return byte >> first & ((1 << count) - 1); }
int nibble(Block b, int i) { return bits(b[i % 16], i / 16 * 4, 4); }
int five(Block b, int i) { return nibble(b + 4, i) + 16 * bits(b[i / 8], i % 8, 1); }
int two(Block b, int i) { return bits(b[i / 128 * 32 + i % 32], i % 128 / 32 * 2, 2); }
int k_nibble(Block b, int i) { return bits(b[i / 64 * 32 + i % 32], i % 64 / 32 * 4, 4); }

float k_weight(Block b, int i, int code) {
  const int g = i / 32;
  const int scale = g < 4 ? b[4 + g] % 64 : b[8 + g] % 16 + b[g] / 64 * 16;
  const int least = g < 4 ? b[8 + g] % 64 : b[8 + g] / 16 + b[4 + g] / 64 * 16;
  return half(b) * scale * code - half(b + 2) * least;
}

constexpr int curve[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

// One weight at a time. `make check-tokenizers` compares with the gguf package too.
const struct Reference {
  const char* name;
  std::uint32_t id;
  int weights, bytes;
  std::vector<int> halves_at;
  float (*weight)(Block b, int i);
} references[] = {
    {"Q8_0", 8, 32, 34, {0}, [](Block b, int i) { return half(b) * std::int8_t(b[2 + i]); }},
    {"Q4_0", 2, 32, 18, {0}, [](Block b, int i) { return half(b) * (nibble(b + 2, i) - 8); }},
    {"Q4_1",
     3,
     32,
     20,
     {0, 2},
     [](Block b, int i) { return half(b) * nibble(b + 4, i) + half(b + 2); }},
    {"Q5_0", 6, 32, 22, {0}, [](Block b, int i) { return half(b) * (five(b + 2, i) - 16); }},
    {"Q5_1",
     7,
     32,
     24,
     {0, 2},
     [](Block b, int i) { return half(b) * five(b + 4, i) + half(b + 2); }},
    {"Q2_K",
     10,
     256,
     84,
     {80, 82},
     [](Block b, int i) {
       return half(b + 80) * (b[i / 16] % 16) * two(b + 16, i) - half(b + 82) * (b[i / 16] >> 4);
     }},
    {"Q3_K",
     11,
     256,
     110,
     {108},
     [](Block b, int i) {
       const int g = i / 16;
       const int scale =
           bits(b[96 + g % 8], g / 8 * 4, 4) + 16 * bits(b[104 + g % 4], g / 4 * 2, 2);
       return half(b + 108) * (scale - 32) * (two(b + 32, i) - 4 * !bits(b[i % 32], i / 32, 1));
     }},
    {"Q4_K",
     12,
     256,
     144,
     {0, 2},
     [](Block b, int i) { return k_weight(b, i, k_nibble(b + 16, i)); }},
    {"Q5_K",
     13,
     256,
     176,
     {0, 2},
     [](Block b, int i) {
       return k_weight(b, i, k_nibble(b + 48, i) + 16 * bits(b[16 + i % 32], i / 32, 1));
     }},
    {"Q6_K",
     14,
     256,
     210,
     {208},
     [](Block b, int i) {
       const int code = bits(b[i / 128 * 64 + i % 64], i % 128 / 64 * 4, 4) + 16 * two(b + 128, i);
       return half(b + 208) * std::int8_t(b[192 + i / 16]) * (code - 32);
     }},
    {"IQ4_NL", 20, 32, 18, {0}, [](Block b, int i) { return half(b) * curve[nibble(b + 2, i)]; }},
    {"IQ4_XS",
     23,
     256,
     136,
     {0},
     [](Block b, int i) {
       const int g = i / 32;
       const int scale = bits(b[4 + g / 2], g % 2 * 4, 4) + 16 * bits(b[2 + g / 4], g % 4 * 2, 2);
       return half(b) * (scale - 32) * curve[nibble(b + 8 + 16 * g, i % 32)];
     }},
};

Numbers weights_in(const QuantizedMatrix& matrix) {
  Graph graph;
  std::vector<int64_t> all(matrix.outputs);
  std::iota(all.begin(), all.end(), 0);
  const Value rows = rows_of(constant(graph, matrix), graph.constant(Tensor::of(all)));
  return numbers_in(Session(graph).prepare({.fetches = {rows}})({})[0]);
}

TEST_CASE("each quantised format gives its weights exactly") {
  // More rows than are read at once, and not a whole number of tiles.
  const int64_t rows = 150, columns = 512;
  std::mt19937 random(1);
  for (const Reference& format : references) {
    INFO(format.name);
    std::string bytes;
    Numbers expected;
    while (std::ssize(expected) < rows * columns) {
      std::vector<std::uint8_t> block(format.bytes);
      for (std::uint8_t& byte : block) byte = random();
      for (const int at : format.halves_at) block[at + 1] &= 0xbf;  // Finite.
      for (int i = 0; i < format.weights; ++i) expected.push_back(format.weight(block.data(), i));
      bytes.append(block.begin(), block.end());
    }
    const GgufFile file = open(GgufWriter().tensor("w", {rows, columns}, format.id, bytes).bytes());
    CHECK(file.find("w")->format == format.name);
    CHECK((numbers_in(file.read("w")) == expected));

    Numbers picked(expected.end() - columns, expected.end());
    picked.insert(picked.end(), expected.begin(), expected.begin() + columns);
    CHECK((numbers_in(file.read("w", {rows - 1, 0})) == picked));
    picked.insert(picked.end(), expected.begin(), expected.end());
    const QuantizedMatrix joined = file.read_quantized({{"w", {rows - 1, 0}}, {"w"}});
    CHECK(joined.scales.dtype() == (format.weights == 32 ? f16 : f32));
    CHECK((weights_in(joined) == picked));
  }
}

TEST_CASE("floats keep their dtype, and Llama's pairs go back to halves") {
  const auto [dtype, id] = GENERATE(std::pair(f32, 0), std::pair(f16, 1), std::pair(bf16, 30));
  const Tensor numbers = Tensor::of<float>({0, 1, 2, 3, 4, 5, 6, 7}).cast(dtype);
  const std::string bytes(reinterpret_cast<char*>(numbers.bytes().data()), numbers.bytes().size());
  const GgufFile file =
      open(GgufWriter().tensor("bias", {8}, id, bytes).tensor("w", {4, 2}, id, bytes).bytes(2));
  CHECK(file.read("w").dtype() == dtype);
  CHECK(file.read("w").shape() == Shape{4, 2});
  CHECK(numbers_in(file.read("w", zoo::halves_order(4, 1))) == Numbers{0, 1, 4, 5, 2, 3, 6, 7});
  CHECK(numbers_in(file.read("bias", zoo::halves_order(8, 2))) == Numbers{0, 2, 1, 3, 4, 6, 5, 7});
  CHECK_FALSE(file.can_join({{"w"}}));
  CHECK_THROWS_WITH(file.read_quantized({{"w"}}), Contains("must be quantised"));
  CHECK_THROWS_WITH(file.read("w", {4}), Contains("no row 4"));
  CHECK_THROWS_WITH(file.read("v"), Contains("no tensor \"v\""));
  CHECK_THROWS_WITH(zoo::halves_order(6, 2), Contains("even"));
}

TEST_CASE("metadata is read by its kind") {
  const auto raw = [](auto value) { return GgufWriter::raw(value); };
  const GgufFile file = open(GgufWriter()
                                 .typed("a", 9, raw(9) + raw(1L) + raw(0) + raw(2L) + "xy")
                                 .typed("small", 1, "\xfe")
                                 .typed("real", 12, raw(0.5))
                                 .flag("flag", true)
                                 .text("name", "weft")
                                 .array("sizes", std::vector{3, 4})
                                 .bytes());
  CHECK(file.integer("small") == -2);
  CHECK(file.number("small") == -2.0);
  CHECK(file.number("real") == 0.5);
  CHECK(file.flag("flag") == true);
  CHECK(file.text("name") == "weft");
  CHECK(file.numbers("sizes") == Numbers{3, 4});
  CHECK_FALSE(file.text("other"));
  CHECK_THROWS_WITH(file.integer("name"), Contains("\"name\" has a string where an integer"));
}

TEST_CASE("a GGUF file that is cut short anywhere is refused") {
  const std::string whole = GgufWriter()
                                .array<std::string>("names", {"a", "bc"})
                                .tensor("w", {1, 32}, 8, std::string(34, 'a'))
                                .bytes();
  for (std::size_t size = 4; size < whole.size(); size += 3)
    CHECK_THROWS_WITH(open(whole.substr(0, size)), Contains("a.gguf") && Contains("cut short"));
}

TEST_CASE("what is wrong with a GGUF file, or not supported, is named") {
  const auto raw = [](auto value) { return GgufWriter::raw(value); };
  const uint64_t huge = uint64_t{1} << 62;
  const std::string block(34, 'a');
  std::string nested;
  for (int i = 0; i < 20; ++i) nested += raw(9) + raw(1L);
  const std::pair<std::string, std::string> faults[] = {
      {"", "not a GGUF file"},
      {GgufWriter().bytes(1), "version 1"},
      {GgufWriter().bytes(3 << 24), "big-endian"},
      {"GGUF" + raw(3) + raw(huge) + raw(0L), "the limit for each"},
      {"GGUF" + raw(3) + raw(0L) + raw(1L) + raw(huge), "the limit is 1024"},
      {GgufWriter().typed("a", 13, "").bytes(), "unknown type 13"},
      {GgufWriter().typed("a", 9, raw(4) + raw(huge)).bytes(), "elements"},
      {GgufWriter().typed("a", 8, raw(-1L)).bytes(), "cut short"},
      {GgufWriter().typed("a", 9, nested).bytes(), "nested too deep"},
      {GgufWriter().integer("general.alignment", 0).bytes(), "no power of two"},
      {GgufWriter().integer("split.count", 3).bytes(), "one of 3 parts"},
      {GgufWriter().tensor("w", {1L << 40, 1L << 40}, 0, "").bytes(), "cannot have an axis"},
      {GgufWriter().tensor("w", {1L << 20, 1L << 20}, 0, "").bytes(), "goes past its end"},
      {GgufWriter().tensor("w", {1, 1, 1, 1, 1}, 0, block).bytes(), "5 axes"},
      {GgufWriter().tensor("w", {2, 16}, 8, block).bytes(), "blocks of 32"},
      {GgufWriter().tensor("w", {8}, 0, "").tensor("v", {8}, 0, block).bytes(), "overlap"},
      {GgufWriter().tensor("w", {1}, 0, block).tensor("w", {1}, 0, block).bytes(), "twice"},
  };
  for (const auto& [bytes, message] : faults)
    CHECK_THROWS_WITH(open(bytes), Contains("a.gguf") && Contains(message));
  CHECK_THROWS_WITH(open(GgufWriter().tensor("w", {256}, 16, block).bytes()).read("w"),
                    Contains("is in IQ2_XXS"));
}

}  // namespace
}  // namespace weft::test
