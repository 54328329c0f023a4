// Sparse products, with a thread for each element of the result.

#include "devices/gpu/codegen/generators.h"

namespace weft::gpu {
namespace {

void declare_matrix(KernelWriter& kernel, const Site& site, const std::string& name, int first) {
  for (const char* part : {"_starts", "_ends", "_columns", "_values"})
    kernel.input(name + part, site.operand(first++));
}

void add_row_check(Site& site, int first, int64_t width) {
  KernelWriter kernel(site, "check_rows");
  kernel.may_fail();
  declare_matrix(kernel, site, "a", first);
  kernel.size("entries", site.operand(first + 2).count());
  kernel.declare("const i64 width = i64(", kernel.word(width), ");");
  kernel.size("rows_before", first == 0 ? 0 : site.operand(0).count());
  kernel.line(R"cuda(
const auto is_bad = [=](Index row) {
  const i64 start = a_starts[row], end = a_ends[row];
  bool bad = start < 0 || start > end || end > entries;
  for (i64 entry = start, least = 0; !bad && entry < end; least = i64(a_columns[entry++]) + 1)
    bad = is_bad_index(a_columns[entry], least, width);
  return bad;
};
if (!is_bad(thread) || !claim(fault, instruction)) return;
Index row = 0;
while (!is_bad(row)) ++row;
fault->witness = rows_before + row;)cuda");
  std::move(kernel).launch_each(site.operand(first).count());
}

}  // namespace

void generate(const SparseMatmul& product, Site& site) {
  const bool is_by_sparse = site.instruction.operands.size() == 8;
  add_row_check(site, 0, product.width);
  if (is_by_sparse) add_row_check(site, 4, product.width);

  KernelWriter kernel(site, "sparse_matmul");
  kernel.skip_after_fault();
  declare_matrix(kernel, site, "a", 0);
  kernel.output("y", site.result());
  kernel.unravel("thread", {{"row", 0}, {"column", site.result().dims[1]}});
  kernel.line(site.result().dtype, " total = 0;");
  if (is_by_sparse) {
    declare_matrix(kernel, site, "b", 4);
    kernel.line(R"cuda(
for (i64 i = a_starts[row], k = b_starts[column]; i < a_ends[row] && k < b_ends[column];) {
  const i32 left = a_columns[i], right = b_columns[k];
  if (left == right) total = sum(total, product(a_values[i], b_values[k]));
  i += left <= right;
  k += right <= left;
})cuda");
  } else {
    kernel.input("b", site.operand(4));
    kernel.size("n", site.result().dims[1]);
    kernel.line(R"cuda(
for (i64 i = a_starts[row]; i < a_ends[row]; ++i)
  total = sum(total, product(a_values[i], b[a_columns[i] * n + column]));)cuda");
  }
  kernel.line("y[thread] = total;");
  std::move(kernel).launch_each(site.result().count());
}

}  // namespace weft::gpu
