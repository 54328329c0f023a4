#include "core/dtypes.h"
#include "core/tensors.h"
#include "core/text.h"
#include "proto/weft/example.pb.h"
#include "weft/sources.h"

namespace weft {

std::string serialize_example(const NamedTensors& features) {
  proto::Example example;
  for (const auto& [name, tensor] : features) {
    require(tensor && !is_handle(tensor.dtype()), "the feature ", quote(name),
            " holds no numbers or strings");
    require(!is_complex(tensor.dtype()), "the feature ", quote(name),
            " is complex, which an Example cannot hold");
    auto& entry = *example.mutable_features()->add_feature();
    entry.set_key(name);
    proto::Feature& feature = *entry.mutable_value();
    if (tensor.dtype() == DType::string) {
      auto& list = *feature.mutable_bytes_list();
      for (const std::string& value : tensor.data<std::string>()) list.add_value(value);
    } else if (is_float(tensor.dtype())) {
      const Tensor floats = tensor.cast(f32);
      feature.mutable_float_list()->mutable_value()->Add(floats.data<float>().begin(),
                                                         floats.data<float>().end());
    } else {
      const Dims integers = to_ints(tensor.cast(i64));
      feature.mutable_int64_list()->mutable_value()->Add(integers.begin(), integers.end());
    }
  }
  return example.SerializeAsString();
}

}  // namespace weft
