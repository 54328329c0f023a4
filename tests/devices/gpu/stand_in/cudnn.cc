// The stand-in for the calls of cuDNN that need a GPU.

#include <array>
#include <cstring>

#include "devices/gpu/stand_in/machine.h"

namespace weft::testing {
namespace {

using std::int64_t;
using Ints = std::array<int, 5>;

// The heuristic's first choice needs far too much workspace, and its second this much.
constexpr int greedy_algorithm = 0, modest_algorithm = 1;
constexpr std::size_t workspace_bytes = 512;

#define WEFT_CUDNN(function, ...)                                                            \
  [&] {                                                                                      \
    static const auto real =                                                                 \
        reinterpret_cast<decltype(&function)>(library_function("libcudnn.so.9", #function)); \
    gpu::check(real(__VA_ARGS__), #function);                                                \
  }()

struct Handle {
  CUstream stream = nullptr;
};

// A tensor or a filter. With two spatial axes, it has a last of size 1.
struct Array {
  Array(cudnnTensorDescriptor_t tensor, const void* memory) : address(memory) {
    WEFT_CUDNN(cudnnGetTensorNdDescriptor, tensor, 5, &type, &rank, dims.data(), strides.data());
    finish();
  }
  Array(cudnnFilterDescriptor_t filter, const void* memory) : address(memory) {
    cudnnTensorFormat_t format;
    WEFT_CUDNN(cudnnGetFilterNdDescriptor, filter, 5, &type, &format, &rank, dims.data());
    int stride = 1;
    for (const int axis : format == CUDNN_TENSOR_NHWC ? Ints{1, 4, 3, 2, 0} : Ints{4, 3, 2, 1, 0}) {
      strides[axis] = stride;
      if (axis < rank) stride *= dims[axis];
    }
    finish();
  }

  void finish() {
    require(rank == 4 || rank == 5, "cuDNN takes 4 or 5 axes, not ", rank);
    require(reinterpret_cast<std::uintptr_t>(address) % 16 == 0, "cuDNN was given odd memory");
    if (rank == 4) dims[4] = 1;
  }
  int64_t positions() const { return int64_t{dims[2]} * dims[3] * dims[4]; }
  std::array<int, 3> position(int64_t flat) const {
    return {int(flat / dims[4] / dims[3]), int(flat / dims[4] % dims[3]), int(flat % dims[4])};
  }
  int64_t at(int first, int channel, std::array<int, 3> place) const {
    return int64_t{first} * strides[0] + int64_t{channel} * strides[1] + place[0] * strides[2] +
           place[1] * strides[3] + place[2] * strides[4];
  }
  int64_t extent() const { return at(dims[0] - 1, dims[1] - 1, position(positions() - 1)) + 1; }
  Elements elements(bool is_write) const {
    return {address, extent(), type == CUDNN_DATA_DOUBLE, is_write};
  }

  const void* address;
  cudnnDataType_t type{};
  int rank = 0;
  Ints dims{}, strides{};
};

struct Slide {
  // Calls `visit(tap, place in x)` for the taps of one output's window that are not padding.
  template <class Visitor>
  void for_each_tap(const Array& x, std::array<int, 3> output, Visitor visit) const {
    for (int flat = 0; flat < size[0] * size[1] * size[2]; ++flat) {
      const std::array tap{flat / size[2] / size[1], flat / size[2] % size[1], flat % size[2]};
      std::array<int, 3> place;
      bool is_inside = true;
      for (int i = 0; i < 3; ++i) {
        place[i] = output[i] * stride[i] - pad[i] + tap[i] * dilation[i];
        is_inside &= place[i] >= 0 && place[i] < x.dims[i + 2];
      }
      if (is_inside) visit(tap, place);
    }
  }

  std::array<int, 3> size{1, 1, 1}, pad{}, stride{1, 1, 1}, dilation{1, 1, 1};
};

cudnnStatus_t call(const std::function<void(Machine& machine)>& body) {
  return checked(CUDNN_STATUS_BAD_PARAM, body);
}

void require_output(const Array& y, const Ints& expected, const void* alpha, const void* beta) {
  require(std::equal(y.dims.begin(), y.dims.begin() + y.rank, expected.begin()),
          "cuDNN expects an output of another shape");
  const auto scalar = [&](const void* value) {
    return y.type == CUDNN_DATA_DOUBLE ? *static_cast<const double*>(value)
                                       : *static_cast<const float*>(value);
  };
  require(scalar(alpha) == 1 && scalar(beta) == 0, "a result of cuDNN is scaled");
}

void store(const std::vector<double>& sums, const Elements& result) {
  for (std::size_t i = 0; i < sums.size(); ++i) result.set(int64_t(i), sums[i]);
}

// Of x, w and y, the one numbered `gives` is the sum of the products of the other two.
void convolve(const std::array<Array, 3>& arrays, int gives, const Slide& slide, int groups) {
  const Array &x = arrays[0], &w = arrays[1], &y = arrays[2];
  const int first = (gives + 1) % 3, second = (gives + 2) % 3;
  const Elements left = arrays[first].elements(false), right = arrays[second].elements(false);
  std::vector<double> sums(arrays[gives].extent());
  for (int64_t n = 0; n < y.dims[0] * y.positions(); ++n) {
    const auto image = int(n / y.positions());
    const auto output = y.position(n % y.positions());
    slide.for_each_tap(x, output, [&](auto tap, auto place) {
      for (int filter = 0; filter < w.dims[0]; ++filter) {
        const int first_channel = filter / (w.dims[0] / groups) * w.dims[1];
        std::array at{x.at(image, first_channel, place), w.at(filter, 0, tap),
                      y.at(image, filter, output)};
        for (int i = 0; i < w.dims[1]; ++i, at[0] += x.strides[1], at[1] += w.strides[1])
          sums[at[gives]] += left.get(at[first]) * right.get(at[second]);
      }
    });
  }
  store(sums, arrays[gives].elements(true));
}

cudnnStatus_t add_convolution(int gives, cudnnHandle_t handle, const void* alpha, const void* beta,
                              cudnnTensorDescriptor_t x, const void* x_address,
                              cudnnFilterDescriptor_t w, const void* w_address,
                              cudnnTensorDescriptor_t y, const void* y_address,
                              cudnnConvolutionDescriptor_t how, int algorithm, void* workspace,
                              std::size_t given_bytes) {
  return call([&](Machine& machine) {
    const std::array<Array, 3> arrays{{{x, x_address}, {w, w_address}, {y, y_address}}};
    Slide slide{{arrays[1].dims[2], arrays[1].dims[3], arrays[1].dims[4]}};
    int rank = 0, groups = 0;
    cudnnConvolutionMode_t mode;
    cudnnDataType_t arithmetic;
    cudnnMathType_t math;
    Ints expected{};
    WEFT_CUDNN(cudnnGetConvolutionNdDescriptor, how, arrays[0].rank - 2, &rank, slide.pad.data(),
               slide.stride.data(), slide.dilation.data(), &mode, &arithmetic);
    WEFT_CUDNN(cudnnGetConvolutionGroupCount, how, &groups);
    WEFT_CUDNN(cudnnGetConvolutionMathType, how, &math);
    WEFT_CUDNN(cudnnGetConvolutionNdForwardOutputDim, how, x, w, rank + 2, expected.data());
    require_output(arrays[2], expected, alpha, beta);
    require(mode == CUDNN_CROSS_CORRELATION && arithmetic == arrays[0].type &&
                arrays[0].dims[1] == groups * arrays[1].dims[1] && algorithm == modest_algorithm &&
                given_bytes >= workspace_bytes,
            "a convolution's descriptors do not fit together");
    Queue& queue = queue_of(reinterpret_cast<Handle*>(handle)->stream);
    machine.counts["convolution"] += !queue.captured;
    machine.counts["tf32"] += arithmetic == CUDNN_DATA_FLOAT && math != CUDNN_FMA_MATH;
    const auto work = [=, &machine] {
      std::memset(machine.touch(CUdeviceptr(workspace), given_bytes, true), 0xFF, given_bytes);
      convolve(arrays, gives, slide, groups);
    };
    machine.add(queue, work, true);
  });
}

void average(const Array& x, const Array& y, const Slide& slide, bool is_gradient) {
  const Elements source = (is_gradient ? y : x).elements(false);
  std::vector<double> sums((is_gradient ? x : y).extent());
  for (int64_t n = 0; n < y.dims[0] * y.positions(); ++n) {
    const auto image = int(n / y.positions());
    const auto output = y.position(n % y.positions());
    int count = 0;
    slide.for_each_tap(x, output, [&](auto, auto) { ++count; });
    slide.for_each_tap(x, output, [&](auto, auto place) {
      for (int channel = 0; channel < x.dims[1]; ++channel) {
        const int64_t in = x.at(image, channel, place), out = y.at(image, channel, output);
        sums[is_gradient ? in : out] += source.get(is_gradient ? out : in) / count;
      }
    });
  }
  store(sums, (is_gradient ? x : y).elements(true));
}

cudnnStatus_t add_pool(bool is_gradient, cudnnHandle_t handle, cudnnPoolingDescriptor_t how,
                       const void* alpha, const void* beta, cudnnTensorDescriptor_t x,
                       const void* x_address, cudnnTensorDescriptor_t y, const void* y_address) {
  return call([&](Machine& machine) {
    const Array input(x, x_address), output(y, y_address);
    Slide slide;
    cudnnPoolingMode_t mode;
    cudnnNanPropagation_t propagation;
    int rank = 0;
    Ints expected{};
    WEFT_CUDNN(cudnnGetPoolingNdDescriptor, how, input.rank - 2, &mode, &propagation, &rank,
               slide.size.data(), slide.pad.data(), slide.stride.data());
    WEFT_CUDNN(cudnnGetPoolingNdForwardOutputDim, how, x, rank + 2, expected.data());
    require_output(output, expected, alpha, beta);
    require(mode == CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, "the kind of pool is unknown");
    Queue& queue = queue_of(reinterpret_cast<Handle*>(handle)->stream);
    machine.counts["pool"] += !queue.captured;
    machine.add(
        queue, [=] { average(input, output, slide, is_gradient); }, true);
  });
}

constexpr auto rank_algorithms = [](cudnnHandle_t, auto, auto, auto, auto, int, int* count,
                                    auto* estimates) {
  return call([&](Machine& machine) {
    using Algorithm = decltype(estimates->algo);
    current_gpu();
    *count = 2;
    const cudnnStatus_t status =
        machine.settings.has_algorithms ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
    estimates[0] = {Algorithm(greedy_algorithm), status};
    estimates[1] = {Algorithm(modest_algorithm), status};
  });
};

constexpr auto measure_workspace = [](cudnnHandle_t, auto, auto, auto, auto, auto algorithm,
                                      std::size_t* bytes) {
  *bytes = algorithm == modest_algorithm ? workspace_bytes : std::size_t{1} << 33;
  return CUDNN_STATUS_SUCCESS;
};

}  // namespace

void stand_in_for_cudnn(gpu::Calls& calls) {
  calls.cudnnCreate = [](cudnnHandle_t* handle) {
    return call([&](Machine& machine) {
      current_gpu();
      *handle = reinterpret_cast<cudnnHandle_t>(new Handle);
      ++machine.usage.objects;
    });
  };
  calls.cudnnDestroy = [](cudnnHandle_t handle) {
    return call([&](Machine& machine) {
      delete reinterpret_cast<Handle*>(handle);
      --machine.usage.objects;
    });
  };
  calls.cudnnSetStream = [](cudnnHandle_t handle, cudaStream_t stream) {
    return reinterpret_cast<Handle*>(handle)->stream = stream, CUDNN_STATUS_SUCCESS;
  };
  calls.cudnnGetConvolutionForwardAlgorithm_v7 = rank_algorithms;
  calls.cudnnGetConvolutionBackwardDataAlgorithm_v7 = rank_algorithms;
  calls.cudnnGetConvolutionBackwardFilterAlgorithm_v7 = rank_algorithms;
  calls.cudnnGetConvolutionForwardWorkspaceSize = measure_workspace;
  calls.cudnnGetConvolutionBackwardDataWorkspaceSize = measure_workspace;
  calls.cudnnGetConvolutionBackwardFilterWorkspaceSize = measure_workspace;
  calls.cudnnConvolutionForward = [](auto handle, auto alpha, auto x, auto x_at, auto w, auto w_at,
                                     auto how, auto algorithm, auto workspace, auto bytes,
                                     auto beta, auto y, auto y_at) {
    return add_convolution(2, handle, alpha, beta, x, x_at, w, w_at, y, y_at, how, algorithm,
                           workspace, bytes);
  };
  calls.cudnnConvolutionBackwardData = [](auto handle, auto alpha, auto w, auto w_at, auto y,
                                          auto y_at, auto how, auto algorithm, auto workspace,
                                          auto bytes, auto beta, auto x, auto x_at) {
    return add_convolution(0, handle, alpha, beta, x, x_at, w, w_at, y, y_at, how, algorithm,
                           workspace, bytes);
  };
  calls.cudnnConvolutionBackwardFilter = [](auto handle, auto alpha, auto x, auto x_at, auto y,
                                            auto y_at, auto how, auto algorithm, auto workspace,
                                            auto bytes, auto beta, auto w, auto w_at) {
    return add_convolution(1, handle, alpha, beta, x, x_at, w, w_at, y, y_at, how, algorithm,
                           workspace, bytes);
  };
  calls.cudnnPoolingForward = [](auto handle, auto how, auto alpha, auto x, auto x_at, auto beta,
                                 auto y, auto y_at) {
    return add_pool(false, handle, how, alpha, beta, x, x_at, y, y_at);
  };
  calls.cudnnPoolingBackward = [](auto handle, auto how, auto alpha, auto, auto, auto dy,
                                  auto dy_at, auto, auto, auto beta, auto dx, auto dx_at) {
    return add_pool(true, handle, how, alpha, beta, dx, dx_at, dy, dy_at);
  };
}

}  // namespace weft::testing
