// Attention that never stores its scores. A warp keeps 16 queries and their sums in registers while
// the keys and values pass through shared memory, and rescales the sums whenever a row's greatest
// score grows (Milakov and Gimelshein's online softmax).

#include <numeric>

#include "devices/gpu/codegen/expressions.h"
#include "devices/gpu/codegen/factors.h"
#include "devices/gpu/codegen/generators.h"

namespace weft::gpu {
namespace {

// Declares `score`, from a product of a query and a key to what the softmax takes.
void write_score(KernelWriter& kernel, const Site& site, const Attention& attention) {
  std::string body;
  for (std::size_t i = 0; i < attention.score_steps.size(); ++i) {
    const Map::Step& step = attention.score_steps[i];
    const int first = step.arguments[0];
    std::string value = "product";
    if (step.action == Map::Action::apply) {
      value = expression_of(attention.score_steps, step);
    } else if (first != Attention::product) {
      const View& view = site.operand(first);
      kernel.input(cat("term", i), view);
      const std::string start = kernel.offsets("batch", {batches_of(view)})[0];
      kernel.line("const Index start", i, " = ", start, ';');
      value = cat("term", i, "[start", i);
      for (const auto& [name, stride] :
           {std::pair{"query", view.strides.end()[-2]}, {"key", view.strides.back()}}) {
        if (stride != 0) value += cat(" + ", name, " * ", kernel.index(stride));
      }
      value += ']';
    }
    body += cat("const ", step.dtype, " v", i, " = ", value, ";\n");
  }
  kernel.line("const auto score = [&](f32 product, Index query, Index key) {\n", body, "return v",
              attention.score_steps.size() - 1, ";\n};");
}

// Declares `load_NAME`, of a line and a depth.
void write_loader(KernelWriter& kernel, const std::string& name, const Factor& factor,
                  const char* lines, const char* depth) {
  kernel.input(name, factor.view);
  kernel.line("const auto load_", name, " = [&](Index line, Index k) {");
  factor.locate();
  kernel.line("return load_raw_if<", factor.width, ">(line < ", lines, " && k < ", depth, ", ",
              name, " + offset);\n};");
}

}  // namespace

void add_attention(Site& site, const Attention& attention, MapJob epilogue) {
  const View &queries = site.operand(0), keys = transposed(site.operand(1)),
             values = transposed(site.operand(2));
  const int64_t count = queries.dims.end()[-2], depth = queries.dims.back();
  const int64_t columns = values.dims.end()[-2], tiles = ceil_div(count, Attention::queries);
  const auto padded = [](int64_t size) {
    return std::max<int64_t>(32, power_of_two_at_least(size));
  };
  epilogue.max_width = std::gcd<int64_t>(4, columns);

  KernelWriter kernel(site, "attention");
  MapWriter map(kernel, site, epilogue);
  if (padded(depth) + padded(columns) <= Attention::max_depth) kernel.keep_two_blocks();
  kernel.size("query_count", count);
  kernel.size("key_count", values.dims.back());
  kernel.size("depth", depth);
  kernel.size("columns", columns);
  kernel.unravel("Index(blockIdx.x)", {{"batch", 0}, {"query_tile", tiles}});
  Factor q = matrices(kernel, queries, count, true);
  q.width = 1;
  const Factor k = matrices(kernel, keys, keys.dims.end()[-2], true),
               v = matrices(kernel, values, columns, false);
  write_loader(kernel, "queries", q, "query_count", "depth");
  write_loader(kernel, "keys", k, "key_count", "depth");
  write_loader(kernel, "values", v, "columns", "key_count");
  write_score(kernel, site, attention);
  kernel.line("AttentionTile<", queries.dtype, ", Panel<", keys.dtype, ", 32, ", padded(depth),
              ", true, ", k.width, ">, Panel<", values.dtype, ", ", padded(columns),
              ", 32, false, ", v.width, ">> tile;\nconstexpr int width = ", map.width(), ';');
  kernel.line(R"cuda(__shared__ Pack<f32, 4> storage[tile.size / 4];
const Index first_query = query_tile * 128 + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
tile.attend(load_queries, load_keys, load_values, score, first_query, query_count, key_count,
            (f32*)storage);)cuda");

  MapWriter::Turns turns{padded(columns) / 2 / map.width(), R"cuda(const int half = turn % 2;
const int first = turn / 2 * width;
const Index query = first_query + half * 8, column = tile.column_of(first);
if (query >= query_count || column >= columns) continue;
const Index cell = (batch * query_count + query) * columns + column;)cuda"};
  map.write_loads(turns);
  turns.place += "\nconst Pack<f32, width> given[] = {tile.result<width>(half, first)};";
  map.write_cells(turns);
  std::move(kernel).launch(queries.count() / count / depth * tiles, block_threads);
}

}  // namespace weft::gpu
