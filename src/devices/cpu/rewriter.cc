#include "devices/cpu/rewriter.h"

namespace weft::cpu {

View Rewriter::temporary(DType dtype, const Dims& dims) {
  program_.buffers.push_back(
      {.bytes = std::size_t(multiply_sizes(product(dims), int64_t(size_of(dtype))))});
  return dense_view(static_cast<int>(program_.buffers.size()) - 1, dtype, dims);
}

View Rewriter::zeros(DType dtype, const Dims& dims) {
  program_.buffers.push_back(
      {.kind = Buffer::Kind::constant, .bytes = size_of(dtype), .value = Tensor(dtype, {})});
  return {static_cast<int>(program_.buffers.size()) - 1, dtype, 0, dims, Dims(dims.size(), 0)};
}

void Rewriter::copy(std::vector<View> from, std::vector<View> to) {
  program_.instructions.push_back({Copy(), std::move(from), std::move(to), origin_});
}

void Rewriter::sum_rows(const View& matrix, const View& result) {
  const Map map{
      matrix.dims[0],
      matrix.dims[1],
      {{.dtype = matrix.dtype}, {Map::Action::reduce, Map::Extent::row, matrix.dtype, Fn::add}},
      {1}};
  program_.instructions.push_back({map, {matrix}, {result}, origin_});
}

View Rewriter::dense(const View& view) {
  if (is_dense(view)) return view;
  const View result = temporary(view.dtype, view.dims);
  copy({view}, {result});
  return result;
}

View Rewriter::cast(const View& view, DType dtype) {
  return view.dtype == dtype ? view : cast(view, temporary(dtype, view.dims));
}

View Rewriter::cast(const View& view, const View& result) {
  has_cast_ = true;
  const Map map{
      1,
      view.count(),
      {{.dtype = view.dtype}, {Map::Action::apply, Map::Extent::cell, result.dtype, Fn::cast}},
      {1}};
  program_.instructions.push_back({map, {view}, {result}, origin_});
  return result;
}

View Rewriter::rearrange(std::string name, const View& operand, const Dims& dims,
                         std::function<Kernel(const Site&)> compile,
                         decltype(Operation::undo) undo) {
  return add({{.name = std::move(name), .is_named_in_full = true, .undo = undo},
              [compile = std::move(compile)](const Site& site, const EpiloguePlan&) {
                return compile(site);
              }},
             {operand}, temporary(operand.dtype, dims));
}

View Rewriter::add(Operation operation, std::vector<View> operands, const View& result) {
  program_.instructions.push_back({Native{std::make_shared<Operation>(std::move(operation))},
                                   std::move(operands),
                                   {result},
                                   origin_});
  return result;
}

View Rewriter::multiply(const char* name, const Product& product, const View& a, const View& b,
                        const View& result) {
  if (product.is_packed && !packed_.contains(b))
    packed_[b] = rearrange("pack", b, {packed_count(b)}, compile_packing, unpack);
  Operation operation{{name, 2 * double(a.count()) * double(b.dims.back())},
                      std::bind_front(compile_product, product),
                      result.dtype != f64};
  operation.takes_casts = operation.takes_epilogue;
  if (!product.interleaves) operation.form = product;
  return add(std::move(operation), {a, product.is_packed ? packed_[b] : b}, result);
}

}  // namespace weft::cpu
