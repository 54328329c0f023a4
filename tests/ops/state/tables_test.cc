#include <future>

#include "ops/state/live_graph.h"
#include "support/scratch_folder.h"

namespace weft::testing {
namespace {

using Catch::Contains;

const Scenario scenario{
    "HashTableV2",         "MutableHashTableV2",  "MutableHashTableOfTensorsV2",
    "InitializeTableV2",   "LookupTableImportV2", "InitializeTableFromTextFileV2",
    "LookupTableInsertV2", "LookupTableRemoveV2", "LookupTableFindV2",
    "LookupTableSizeV2",   "LookupTableExportV2", "MutableDenseHashTableV2"};

Value make_table(LiveGraph& live, const char* op, DType key, DType value, Attrs attrs = {}) {
  attrs.insert(attrs.end(), {{"key_dtype", key}, {"value_dtype", value}});
  return live.graph.apply(op, {}, attrs)[0];
}

Tensor look_up(LiveGraph& live, const Value& table, const Tensor& keys, const Tensor& fallback) {
  return live.get("LookupTableFindV2", table, {keys, fallback})[0];
}

std::int64_t entry_count(LiveGraph& live, const Value& table) {
  return live.get("LookupTableSizeV2", table)[0].item<std::int64_t>();
}

TEST_CASE("a dense table grows, forgets, and comes back from its buckets") {
  LiveGraph live;
  const auto dense = [&](const Tensor& empty, const Tensor& deleted) {
    return make_table(live, "MutableDenseHashTableV2", i32, f64,
                      {{"empty_key", empty}, {"deleted_key", deleted}, {"initial_num_buckets", 4}});
  };
  const Value table = dense(integer(-1), integer(-2));
  for (int key = 0; key < 40; key += 4) {
    live.run("LookupTableInsertV2", table, {ints({key, 1}), values({key + 0.5, double(key)})});
    live.run("LookupTableRemoveV2", table, {ints({key - 12})});
  }
  const Tensor keys = ints({1, 24, 28, 36});
  CHECK(entry_count(live, table) == 4);
  CHECK(numbers_in(look_up(live, table, keys, real(-1))) == Numbers{36, -1, 28.5, 36.5});
  CHECK_THROWS_WITH(look_up(live, table, ints({-2}), real(0)), Contains("cannot be used as keys"));

  const Value copy = dense(integer(-1), integer(-2));
  live.run("LookupTableImportV2", copy,
           live.get("LookupTableExportV2", table, {}, {{"Tkeys", i32}, {"Tvalues", f64}}));
  CHECK(entry_count(live, copy) == 4);
  CHECK(numbers_in(look_up(live, copy, keys, real(-1))) == Numbers{36, -1, 28.5, 36.5});
  // No bucket of these is empty.
  live.run("LookupTableImportV2", copy, {keys, values({1, 2, 3, 4})});
  CHECK(numbers_in(look_up(live, copy, ints({24, 5}), real(-1))) == Numbers{2, -1});

  const Value by_pairs = dense(ints({0, 0}), ints({0, 1}));
  live.run("LookupTableInsertV2", by_pairs, {ints({0, 2, 2, 0}, {2, 2}), values({1, 2})});
  CHECK(numbers_in(look_up(live, by_pairs, ints({2, 0, 2, 2}, {2, 2}), real(7))) == Numbers{2, 7});
  CHECK_THROWS_WITH(dense(integer(3), integer(3)), Contains("must differ"));
}

TEST_CASE("an immutable table is filled once, and is of no use before") {
  LiveGraph live;
  const Value table = make_table(live, "HashTableV2", DType::string, f64);
  const Tensor keys = strings({"b", "?", "a", ""}).reshaped({2, 2});
  CHECK_THROWS_WITH(look_up(live, table, keys, real(-1)),
                    Contains("FAILED_PRECONDITION") && Contains("is not initialized"));
  CHECK_THROWS_WITH(live.run("InitializeTableV2", table, {strings({"a", "a"}), values({1, 2})}),
                    Contains("the key \"a\" has two values"));
  CHECK(entry_count(live, table) == 0);

  const Tensors pairs = {strings({"a", "b", "", "a"}), values({1, 2, 3, 1})};
  live.run("InitializeTableV2", table, pairs);
  live.run("LookupTableImportV2", table, pairs);
  const Tensor found = look_up(live, table, keys, real(-1));
  CHECK(found.shape() == Shape{2, 2});
  CHECK(numbers_in(found) == Numbers{2, -1, 1, 3});
  CHECK(entry_count(live, table) == 3);
  CHECK_THROWS_WITH(live.run("InitializeTableV2", table, {strings({"a"}), values({1})}),
                    Contains("already initialized"));
  CHECK_THROWS_WITH(live.run("LookupTableInsertV2", table, pairs), Contains("is immutable"));
  CHECK_THROWS_WITH(look_up(live, table, ints({1}), real(0)),
                    Contains("maps string to f64, not i32 to f64"));

  live.run("DestroyResourceOp", table);
  CHECK_THROWS_WITH(look_up(live, table, keys, real(-1)), Contains("is not initialized"));
}

TEST_CASE("a mutable table takes, replaces, drops and exports entries") {
  LiveGraph live;
  const Value table = make_table(live, "MutableHashTableV2", i32, DType::string);
  live.run("LookupTableInsertV2", table, {ints({1, 2, 3}), strings({"one", "two", "three"})});
  live.run("LookupTableInsertV2", table, {ints({2, -4}), strings({"deux", "minus four"})});
  live.run("LookupTableRemoveV2", table, {ints({1, 9})});
  const Tensor keys = ints({1, 2, 3, -4});
  const Texts expected = {"?", "deux", "three", "minus four"};
  CHECK(texts_in(look_up(live, table, keys, text("?"))) == expected);
  CHECK(texts_in(look_up(live, table, ints({1, 2, 9}), strings({"x", "y", "z"}))) ==
        Texts{"x", "deux", "z"});

  const Value copy = make_table(live, "MutableHashTableV2", i32, DType::string);
  live.run("LookupTableInsertV2", copy, {integer(1), text("stale")});
  live.run(
      "LookupTableImportV2", copy,
      live.get("LookupTableExportV2", table, {}, {{"Tkeys", i32}, {"Tvalues", DType::string}}));
  CHECK(texts_in(look_up(live, copy, keys, text("?"))) == expected);
  CHECK(entry_count(live, copy) == 3);
}

TEST_CASE("a table's values may be vectors") {
  LiveGraph live;
  const Value table =
      make_table(live, "MutableHashTableOfTensorsV2", i32, f64, {{"value_shape", Shape{2}}});
  live.run("LookupTableInsertV2", table, {ints({5, 6}), values({1, 2, 3, 4}, {2, 2})});
  const Tensor found = look_up(live, table, ints({6, 7, 5}), values({-1, -2}));
  CHECK(found.shape() == Shape{3, 2});
  CHECK(numbers_in(found) == Numbers{3, 4, -1, -2, 1, 2});
  CHECK_THROWS_WITH(live.run("LookupTableInsertV2", table, {ints({5}), values({1, 2})}),
                    Contains("values must have shape [1,2], got [2]"));
  CHECK_THROWS_WITH(look_up(live, table, ints({5}), real(0)), Contains("default_value must have"));
}

TEST_CASE("tables with one shared name are one table") {
  LiveGraph live;
  const auto shared = [&](DType value) {
    return make_table(live, "MutableHashTableV2", i32, value, {{"shared_name", "t"}});
  };
  live.run("LookupTableInsertV2", shared(f64), {integer(1), real(2)});
  CHECK(entry_count(live, shared(f64)) == 1);
  CHECK_THROWS_WITH(entry_count(live, shared(f32)), Contains("other attributes"));
  CHECK_THROWS_WITH(entry_count(live, live.graph.variable("v", real(0)).handle()),
                    Contains("expected a lookup table, got a variable"));
}

TEST_CASE("concurrent steps lose no entry of a table") {
  constexpr int threads = 4;
  constexpr int rounds = 200;
  LiveGraph live;
  const Value table = make_table(live, "MutableHashTableV2", i32, i32);
  const Value key = live.graph.input("key", i32, {});
  const Step insert = live.session.prepare(
      {.feeds = {key},
       .effects = {live.graph.effect("LookupTableInsertV2", {table, key, key * 2})}});
  std::vector<std::future<void>> workers;
  for (int first = 0; first < threads * rounds; first += rounds) {
    workers.push_back(std::async(std::launch::async, [&, first] {
      for (int i = first; i < first + rounds; ++i) insert({integer(i)});
    }));
  }
  for (auto& worker : workers) worker.get();
  CHECK(entry_count(live, table) == threads * rounds);
  CHECK(numbers_in(look_up(live, table, ints({0, 799}), integer(-1))) == Numbers{0, 1598});
}

// What a table from a file's strings to its integers gives for "a", "b b" and "é".
Numbers vocabulary_ids(std::string_view content, const Attrs& attrs) {
  const test::ScratchFolder folder;
  LiveGraph live({.readable_folders = {folder.path()}});
  const Value table = make_table(live, "HashTableV2", DType::string, i64);
  live.run("InitializeTableFromTextFileV2", table, {text(folder.write("words.txt", content))},
           attrs);
  return numbers_in(look_up(live, table, strings({"a", "b b", "é"}), integer(-1).cast(i64)));
}

Attrs by_line(Attrs more = {}) {
  more.insert(more.end(), {{"key_index", -2}, {"value_index", -1}});
  return more;
}

const Attrs by_column = {{"key_index", 1}, {"value_index", 0}, {"delimiter", ","}};

TEST_CASE("a vocabulary file reads the same however it was saved") {
  for (const char* content : {"a\nb b\né\n", "a\nb b\né", "a\r\nb b\r\né\r\n\r\n",
                              "\xEF\xBB\xBF"
                              "a\nb b\né\n\n\n",
                              "a\rb b\ré\r"}) {
    CHECK(vocabulary_ids(content, by_line()) == Numbers{0, 1, 2});
  }
  for (const char* content : {"7,a\n9,é,more\n", "\n7,a\r\n\r\n \n 9,é"})
    CHECK(vocabulary_ids(content, by_column) == Numbers{7, -1, 9});
  CHECK(vocabulary_ids("a\nb b\né\n", by_line({{"vocab_size", 2}, {"offset", 10}})) ==
        Numbers{10, 11, -1});
}

TEST_CASE("a bad vocabulary file's error names the file and the line") {
  const auto [content, attrs, message] = GENERATE(table<std::string, Attrs, std::string>({
      {"a\n\nb\n", by_line(), "line 2 is blank"},
      {"a\nb\rc\n", by_line(), "line 2 has a carriage return"},
      {"", by_line(), "has no lines"},
      {"a\n", by_line({{"vocab_size", 2}}), "has 1 lines, but vocab_size is 2"},
      {"a\nb\na\n", by_line(), "the key \"a\" has two values"},
      {"1,a\n\n2\n", by_column, "line 3 has no column 1"},
      {"id,word\n1,a\n", by_column, "line 1: \"id\" is not a valid i64"},
      {std::string("\xFF\xFE"
                   "a\0",
                   4),
       by_line(), "UTF-16"},
  }));
  CHECK_THROWS_WITH(vocabulary_ids(content, attrs), Contains("words.txt") && Contains(message));
}

TEST_CASE("a table reads no file outside the allowed folders") {
  const test::ScratchFolder allowed;
  const test::ScratchFolder other;
  LiveGraph live({.readable_folders = {allowed.path()}});
  const Value table = make_table(live, "HashTableV2", DType::string, i64);
  const auto fill = [&](const std::filesystem::path& path) {
    live.run("InitializeTableFromTextFileV2", table, {text(path)}, by_line());
  };
  CHECK_THROWS_WITH(fill(other.write("words.txt", "a\n")), Contains("PERMISSION_DENIED"));
  CHECK_THROWS_WITH(fill(allowed / "absent.txt"), Contains("NOT_FOUND") && Contains("absent.txt"));
}

}  // namespace
}  // namespace weft::testing
