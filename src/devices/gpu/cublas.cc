// Matmul on cuBLASLt. Its matrices are column-major, where a row-major matrix reads as its own
// transpose, so it is asked for the transposed product: of b and then a.

#include <algorithm>
#include <numeric>

#include "devices/gpu/schedule.h"

namespace weft::gpu {
namespace {

// What NVIDIA recommends for Hopper and later.
constexpr std::uint64_t wanted_workspace_bytes = 32 << 20;
constexpr std::size_t bias_alignment = 16;

// A view [batch..., rows, columns] as cuBLASLt can read it.
struct Layout {
  static std::optional<Layout> of(const View& view);
  // That of a dense copy.
  static Layout dense(const View& view) { return *of(dense_view(0, view.dtype, view.dims)); }

  bool is_transposed;
  // As stored, column-major.
  int64_t rows, columns, column_stride;
  int64_t batch_stride;
  std::uint32_t alignment;
};

std::optional<Layout> Layout::of(const View& view) {
  const std::size_t last = view.dims.size() - 1;
  const View batch = collapsed(
      {0, view.dtype, 0, subrange(view.dims, 0, last - 1), subrange(view.strides, 0, last - 1)});
  const int64_t batch_stride = batch.count() == 1 ? 0 : batch.strides[0];
  if (batch.dims.size() > 1 || batch_stride < 0) return std::nullopt;
  for (const bool is_transposed : {false, true}) {
    const std::size_t fast = last - is_transposed, slow = last - !is_transposed;
    const int64_t rows = view.dims[fast], columns = view.dims[slow];
    const int64_t stride = columns == 1 ? rows : view.strides[slow];
    if ((rows > 1 && view.strides[fast] != 1) || stride < rows || stride > INT32_MAX) continue;
    const std::size_t alignment =
        std::gcd(Scheduler::alignment_of(view), batch_stride * size_of(view.dtype));
    return Layout{is_transposed, rows, columns, stride, batch_stride, std::uint32_t(alignment)};
  }
  return std::nullopt;
}

// The next instruction, if all that it does is add a vector to each row of the product.
struct Bias {
  View vector;
  View sum;
};

std::optional<Bias> find_bias(const Scheduler& scheduler, const Instruction& matmul) {
  const View& product = matmul.results[0];
  const Instruction* next = scheduler.next();
  const Map* map = next ? std::get_if<Map>(&next->primitive) : nullptr;
  if (!map || product.dtype != f32 || product.dims.size() != 2 || !map->is_flat() ||
      map->steps.size() != 3 || map->stored != std::vector{2} || next->operands.size() != 2)
    return std::nullopt;
  const Map::Step& add = map->steps[2];
  const auto is_load = [](const Map::Step& step) { return step.action == Map::Action::load; };
  if (add.action != Map::Action::apply || add.fn != Fn::add || add.dtype != f32 ||
      add.arguments[0] == add.arguments[1] || !is_load(map->steps[0]) || !is_load(map->steps[1]) ||
      map->steps[0].arguments[0] == map->steps[1].arguments[0] || map->count() != product.count())
    return std::nullopt;

  const std::size_t first = next->operands[0].buffer == product.buffer ? 0 : 1;
  const View &sum = next->results[0], &other = next->operands[1 - first];
  const std::optional<View> vector = reshaped(other, product.dims);
  const bool repeats_a_row = vector && other.buffer != product.buffer &&
                             other.buffer != sum.buffer &&
                             (product.dims[0] == 1 || vector->strides[0] == 0) &&
                             (product.dims[1] == 1 || vector->strides[1] == 1) &&
                             Scheduler::alignment_of(other) >= bias_alignment;
  // Any other temporary might lie over the operands, which the product has yet to read.
  const bool replaces_product = sum.buffer == product.buffer ||
                                (scheduler.buffer_of(sum).kind == Buffer::Kind::output &&
                                 scheduler.buffer_of(product).kind == Buffer::Kind::temporary &&
                                 !scheduler.is_read_after_next(product.buffer));
  if (!repeats_a_row || !replaces_product || collapsed(next->operands[first]) != collapsed(product))
    return std::nullopt;
  return Bias{other, dense_view(sum.buffer, f32, product.dims)};
}

// One product's descriptors, and the algorithm for them.
class Product {
 public:
  Product(DType dtype, bool allow_tf32, std::int32_t batches, std::array<Layout, 3> layouts)
      : dtype_(dtype), layouts_(layouts) {
    const cudaDataType_t type = dtype == f32 ? CUDA_R_32F : CUDA_R_64F;
    const cublasComputeType_t arithmetic = dtype == f64 ? CUBLAS_COMPUTE_64F
                                           : allow_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                        : CUBLAS_COMPUTE_32F;
    cublasLtMatmulDesc_t operation = nullptr;
    WEFT_CUDA(cublasLtMatmulDescCreate, &operation, arithmetic, type);
    operation_.reset(operation, cuda().cublasLtMatmulDescDestroy);
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSA,
                      layouts[0].is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSB,
                      layouts[1].is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    for (int i = 0; i < 3; ++i) {
      const Layout& layout = layouts[i];
      cublasLtMatrixLayout_t matrix = nullptr;
      WEFT_CUDA(cublasLtMatrixLayoutCreate, &matrix, type, layout.rows, layout.columns,
                layout.column_stride);
      matrices_[i].reset(matrix, cuda().cublasLtMatrixLayoutDestroy);
      WEFT_CUDA(cublasLtMatrixLayoutSetAttribute, matrix, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                &batches, sizeof batches);
      WEFT_CUDA(cublasLtMatrixLayoutSetAttribute, matrix,
                CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &layout.batch_stride,
                sizeof layout.batch_stride);
    }
  }

  // Whether cuBLASLt has an algorithm.
  bool choose(Gpu& gpu, bool adds_bias) {
    set<std::uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE,
                       adds_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT);
    // The heuristic reads only this pointer's alignment.
    set<std::uintptr_t>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, adds_bias ? bias_alignment : 0);
    cublasLtMatmulPreference_t preference = nullptr;
    WEFT_CUDA(cublasLtMatmulPreferenceCreate, &preference);
    const Owned<cublasLtMatmulPreference_t> owner(preference,
                                                  cuda().cublasLtMatmulPreferenceDestroy);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      WEFT_CUDA(cublasLtMatmulPreferenceSetAttribute, preference, attribute, &value, sizeof value);
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, wanted_workspace_bytes);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, layouts_[0].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, layouts_[1].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, layouts_[2].alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, layouts_[2].alignment);

    Gpu::Libraries libraries(gpu);
    handle_ = libraries.cublas();
    int found = 0;
    const cublasStatus_t status = cuda().cublasLtMatmulAlgoGetHeuristic(
        handle_, operation_.get(), matrices_[0].get(), matrices_[1].get(), matrices_[2].get(),
        matrices_[2].get(), preference, 1, &choice_, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    check(status, "cublasLtMatmulAlgoGetHeuristic");
    return found > 0 && choice_.state == CUBLAS_STATUS_SUCCESS;
  }

  std::size_t workspace_bytes() const { return choice_.workspaceSize; }

  void launch(CUstream stream, void* first, void* second, void* result, void* bias,
              void* workspace) const {
    if (bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    WEFT_CUDA(cublasLtMatmul, handle_, operation_.get(), one_of(dtype_), first, matrices_[0].get(),
              second, matrices_[1].get(), zero(), result, matrices_[2].get(), result,
              matrices_[2].get(), &choice_.algo, workspace, workspace_bytes(), stream);
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) const {
    WEFT_CUDA(cublasLtMatmulDescSetAttribute, operation_.get(), attribute, &value, sizeof value);
  }

  DType dtype_;
  std::array<Layout, 3> layouts_;
  Owned<cublasLtMatmulDesc_t> operation_;
  std::array<Owned<cublasLtMatrixLayout_t>, 3> matrices_;
  cublasLtHandle_t handle_ = nullptr;
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

bool add_cublas(Scheduler& scheduler, const Instruction& matmul) {
  const View &a = matmul.operands[0], &b = matmul.operands[1];
  View result = matmul.results[0];
  const int64_t batches = product(result.dims, 0, result.dims.size() - 2);
  const int64_t longest =
      std::max({batches, a.dims.back(), result.dims.back(), result.dims[result.dims.size() - 2]});
  if (!is_float(result.dtype) || longest > INT32_MAX) return false;

  const auto layout_of = [](const View& view) {
    return Layout::of(view).value_or(Layout::dense(view));
  };
  Product plan(result.dtype, scheduler.allow_tf32, std::int32_t(batches),
               {layout_of(b), layout_of(a), Layout::dense(result)});
  std::optional<Bias> bias = find_bias(scheduler, matmul);
  if (bias && !plan.choose(scheduler.gpu, true)) bias.reset();
  if (!bias && !plan.choose(scheduler.gpu, false)) return false;

  const auto readable = [&](const View& view) {
    if (Layout::of(view)) return scheduler.reading(view);
    const View dense = scheduler.scratch(view.dtype, view.dims);
    scheduler.copy({view}, {dense});
    return scheduler.reading(dense);
  };
  const Address first = readable(b), second = readable(a);
  const Address vector = bias ? scheduler.reading(bias->vector) : Address();
  if (bias) result = bias->sum;
  const View written =
      scheduler.library_may_write(result) ? result : scheduler.scratch(result.dtype, result.dims);
  const Address target = scheduler.writing(written);
  const Address workspace = scheduler.workspace(plan.workspace_bytes());
  scheduler.add([=](const Frame& frame) {
    plan.launch(frame.stream, frame.at(first), frame.at(second), frame.at(target), frame.at(vector),
                frame.at(workspace));
  });
  if (written != result) scheduler.copy({written}, {result});
  if (bias) scheduler.absorb_next();
  return true;
}

}  // namespace weft::gpu
