// Convolutions on oneDNN, which keeps our layout for images and picks its own for the kernel.

#include <omp.h>
#include <oneapi/dnnl/dnnl.hpp>

#include <algorithm>

#include "core/tensors.h"
#include "devices/cpu/conv/convolution.h"
#include "devices/cpu/denormals.h"

namespace weft::cpu {
namespace {

using Layout = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
constexpr auto single = dnnl::memory::data_type::f32;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

// oneDNN takes its team's size from OpenMP's setting for the calling thread.
class TeamSize {
 public:
  explicit TeamSize(int threads) : previous_(omp_get_max_threads()) {
    omp_set_num_threads(threads);
  }
  TeamSize(const TeamSize&) = delete;
  ~TeamSize() { omp_set_num_threads(previous_); }

 private:
  int previous_;
};

// oneDNN lists the axes as batch, channels, spatial.
Layout image_layout(const View& view) {
  Dims dims = view.dims;
  std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
  return {dims, single, dims.size() == 3 ? Tag::nwc : dims.size() == 4 ? Tag::nhwc : Tag::ndhwc};
}

// And those of a kernel as groups, filters, channels, spatial.
Layout kernel_layout(const Convolution& conv) {
  const Dims& ours = conv.kernel.dims;
  const std::size_t rank = ours.size() - 2;
  const int64_t group_filters = ours.back() / conv.groups;
  Dims dims = joined({{group_filters, ours[rank]}, subrange(ours, 0, rank)});
  Dims strides = joined({{1, ours.back()}, subrange(dense_strides(ours), 0, rank)});
  if (conv.groups > 1) {
    dims.insert(dims.begin(), conv.groups);
    strides.insert(strides.begin(), group_filters);
  }
  return {dims, single, strides};
}

// oneDNN 3 folded the operation descriptor into the primitive descriptor.
template <class Primitive, class... Arguments>
auto describe(const dnnl::convolution_forward::primitive_desc* forward,
              const Arguments&... arguments) {
  using Description = typename Primitive::primitive_desc;
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  constexpr bool is_forward = std::is_same_v<Primitive, dnnl::convolution_forward>;
#if DNNL_VERSION_MAJOR >= 3
  if constexpr (is_forward) return Description(engine(), arguments..., attributes);
  if constexpr (!is_forward) return Description(engine(), arguments..., *forward, attributes);
#else
  const typename Primitive::desc operation(arguments...);
  if constexpr (is_forward) return Description(operation, attributes, engine());
  if constexpr (!is_forward) return Description(operation, attributes, engine(), *forward);
#endif
}

class Primitive {
 public:
  explicit Primitive(const Convolution& conv)
      : conv_(conv),
        input_(image_layout(conv.input)),
        output_(image_layout(conv.output)),
        kernel_(kernel_layout(conv)) {
    const Window& window = conv.window;
    Dims gaps = window.dilations, pad_after;
    for (int i = 0; i < window.rank(); ++i) {
      --gaps[i];
      // No more than the last window reaches.
      const Slide& axis = conv.geometry.axes[3 - window.rank() + i];
      pad_after.push_back(
          std::max<int64_t>(axis.position(axis.output - 1, axis.size - 1) + 1 - axis.input, 0));
    }
    const Layout any(kernel_dims(), single, Tag::any);
    const auto direct = dnnl::algorithm::convolution_direct;
    const auto forward = describe<dnnl::convolution_forward>(
        nullptr, dnnl::prop_kind::forward_training, direct, input_, any, output_, window.strides,
        gaps, window.pad_before, pad_after);
    if (conv.gives == Conv::Gives::output) {
      adopt(forward, forward.weights_desc());
    } else if (conv.gives == Conv::Gives::input_gradient) {
      const auto backward = describe<dnnl::convolution_backward_data>(&forward, direct, input_, any,
                                                                      output_, window.strides, gaps,
                                                                      window.pad_before, pad_after);
      adopt(backward, backward.weights_desc());
    } else {
      const auto backward = describe<dnnl::convolution_backward_weights>(
          &forward, direct, input_, any, output_, window.strides, gaps, window.pad_before,
          pad_after);
      adopt(backward, backward.diff_weights_desc());
    }
  }

  std::size_t scratch_bytes() const { return packed_bytes() + scratchpad_.get_size(); }

  void operator()(const Frame& frame) const {
    const int threads = std::min(conv_.threads, frame.threads);
    const TeamSize team(threads);
    const FlushTeam flush(threads);
    dnnl::stream stream(engine());
    const dnnl::memory input(input_, engine(), frame.at(conv_.input_at));
    const dnnl::memory output(output_, engine(), frame.at(conv_.output_at));
    dnnl::memory kernel(kernel_, engine(), frame.at(conv_.kernel_at));
    dnnl::memory packed(packed_, engine(), frame.shared_scratch);
    const auto execute = [&](int input_role, int kernel_role, int output_role) {
      const dnnl::memory scratchpad(scratchpad_, engine(), frame.shared_scratch + packed_bytes());
      primitive_.execute(stream, {{input_role, input},
                                  {kernel_role, packed},
                                  {output_role, output},
                                  {DNNL_ARG_SCRATCHPAD, scratchpad}});
    };
    if (conv_.gives == Conv::Gives::kernel_gradient) {
      execute(DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST);
      return reorder_.execute(stream, packed, kernel);
    }
    reorder_.execute(stream, kernel, packed);
    if (conv_.gives == Conv::Gives::output)
      return execute(DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST);
    execute(DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST);
  }

 private:
  Dims kernel_dims() const {
#if DNNL_VERSION_MAJOR >= 3
    return kernel_.get_dims();
#else
    return kernel_.dims();
#endif
  }

  std::size_t packed_bytes() const {
    return round_up(int64_t(packed_.get_size()), memory_alignment);
  }

  void adopt(const dnnl::primitive_desc& description, const Layout& packed) {
    primitive_ = dnnl::primitive(description);
    scratchpad_ = description.scratchpad_desc();
    packed_ = packed;
    const bool unpacks = conv_.gives == Conv::Gives::kernel_gradient;
    reorder_ = dnnl::reorder(dnnl::reorder::primitive_desc(engine(), unpacks ? packed_ : kernel_,
                                                           engine(), unpacks ? kernel_ : packed_));
  }

  Convolution conv_;
  Layout input_, output_, kernel_, packed_, scratchpad_;
  dnnl::primitive primitive_;
  dnnl::reorder reorder_;
};

// Its kernels assume that every window meets the input, and count in 32 bits.
bool is_ordinary(const Convolution& conv) {
  const auto meets_input = [](const Slide& axis) {
    return axis.position(0, axis.size - 1) >= 0 && axis.position(axis.output - 1, 0) < axis.input &&
           axis.dilation <= axis.input && axis.stride < INT16_MAX && axis.size < INT16_MAX;
  };
  const Geometry& sizes = conv.geometry;
  const int64_t largest = std::max({conv.kernel.count(), sizes.input_positions() * sizes.channels,
                                    sizes.output_positions() * sizes.filters});
  return conv.input.dtype == f32 && largest <= INT32_MAX &&
         std::ranges::all_of(conv.geometry.axes, meets_input);
}

}  // namespace

std::optional<Kernel> compile_with_onednn(const Convolution& convolution) {
  if (!is_ordinary(convolution)) return std::nullopt;
  Convolution conv = convolution;
  const Geometry& geometry = conv.geometry;
  const double flops =
      2.0 * double(conv.kernel.count()) * double(geometry.batch * geometry.output_positions());
  conv.threads = threads_for(flops / 100, conv.threads);
  const TeamSize team(conv.threads);
  try {
    const Primitive primitive(conv);
    return Kernel{primitive, primitive.scratch_bytes()};
  } catch (const dnnl::error&) {
    return std::nullopt;
  }
}

}  // namespace weft::cpu
