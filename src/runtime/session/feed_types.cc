#include "runtime/session/feed_types.h"

#include "core/tensors.h"
#include "graph/op/blame.h"
#include "import/onnx/element_types.h"
#include "ops/control/containers.h"

namespace weft {
namespace {

bool is_container(const TensorType& type) {
  return type.dtype == DType::variant && type.shape.rank() == 0 && type.content;
}

std::string describe(const TensorType& type) {
  if (!is_container(type)) return cat(type.dtype, type.shape);
  const TensorType* held = onnx::held_by(type);
  return held ? "an optional of " + describe(*held) : "a list of " + describe(*type.content);
}

// What is wrong with `tensor`, or nothing.
std::string misfit(const TensorType& type, const Tensor& tensor) {
  if (tensor.dtype() != type.dtype || !type.shape.compatible_with(tensor.shape()))
    return tensor.dtype() == DType::variant ? Container::kind_name : type_text(tensor);
  if (!is_container(type)) return "";
  const Object* const object = objects_of(tensor)[0].get();
  const TensorType* const held = onnx::held_by(type);
  const auto* list = dynamic_cast<const ListValue*>(object);
  const auto* container =
      held ? static_cast<const Container*>(dynamic_cast<const OptionalValue*>(object)) : list;
  if (!container) return object ? object->kind() : "an empty variant";
  if (list && list->dtype != type.content->dtype) return cat("a list of ", list->dtype);
  std::string found;
  container->elements.for_each([&](int64_t, const Tensor& element) {
    if (found.empty()) found = misfit(held ? *held : *type.content, element);
  });
  return found.empty() ? found : "one that holds " + found;
}

[[noreturn]] void refuse(const Output& target, const std::string& wanted, const std::string& got) {
  throw blame(*target.node,
              Error(Code::invalid_argument, cat("must be fed ", wanted, ", got ", got)));
}

}  // namespace

// Only an input's declared shapes bind: any other value may be replaced by one of another shape.
void check_feed(const Output& target, const Tensor& feed) {
  const TensorType& type = target.type();
  if (feed && is_container(type) &&
      (target.node->is("Placeholder") || target.node->is("PlaceholderWithDefault"))) {
    const std::string got = misfit(type, feed);
    if (got.empty()) return;
    refuse(target, describe(type) + " (see weft/containers.h)", got);
  }
  const auto has_shape = [&] {
    return !target.node->is("Placeholder") || type.shape.compatible_with(feed.shape());
  };
  if (feed && feed.dtype() == type.dtype && has_shape()) return;
  refuse(target, cat("a tensor of ", type.dtype, type.shape), feed ? type_text(feed) : "none");
}

}  // namespace weft
