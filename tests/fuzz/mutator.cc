#include "fuzz/mutator.h"

#include <google/protobuf/message.h>

#include <limits>
#include <random>

#include "graph/op/registry.h"
#include "ops/builtin.h"

namespace weft::fuzz {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr std::int64_t edge_integers[] = {
    -2,   -1,        0,         1,         2,         3,         4,         7,        33,
    1000, INT32_MAX, INT32_MIN, 1LL << 32, 1LL << 40, 1LL << 62, INT64_MAX, INT64_MIN};
constexpr double edge_reals[] = {0,
                                 -1,
                                 0.5,
                                 1e30,
                                 1e-40,
                                 std::numeric_limits<double>::infinity(),
                                 std::numeric_limits<double>::quiet_NaN()};

// A field of a message, or one of its elements. Past the last, it is a new one.
struct Slot {
  Message* message;
  const Field* field;
  int index = 0;
};

class FieldMutator {
 public:
  FieldMutator(std::mt19937& random, const ByteMutator& mutate_bytes)
      : random_(random), mutate_bytes_(mutate_bytes) {}

  void mutate(Message& root) {
    collect(root);
    const Slot slot = slots_.empty() || random_() % 6 == 0 ? any_slot() : pick(slots_);
    if (slot.field && random_() % 8 == 0) {
      remove(slot);
    } else if (slot.field) {
      change(slot);
    }
  }

 private:
  template <class Range>
  auto pick(const Range& range) -> std::decay_t<decltype(range[0])> {
    return range[random_() % std::size(range)];
  }

  static int size_of(const Slot& slot) {
    return slot.field->is_repeated()
               ? slot.message->GetReflection()->FieldSize(*slot.message, slot.field)
               : 1;
  }

  static Message* child(const Slot& slot) {
    const auto [message, field, index] = slot;
    const Reflection& access = *message->GetReflection();
    if (!field->is_repeated()) return access.MutableMessage(message, field);
    return index < size_of(slot) ? access.MutableRepeatedMessage(message, field, index)
                                 : access.AddMessage(message, field);
  }

  static std::string text_in(const Slot& slot) {
    const auto [message, field, index] = slot;
    const Reflection& access = *message->GetReflection();
    if (!field->is_repeated()) return access.GetString(*message, field);
    return index < size_of(slot) ? access.GetRepeatedString(*message, field, index) : "";
  }

  void collect(Message& message) {
    messages_.push_back(&message);
    std::vector<const Field*> fields;
    message.GetReflection()->ListFields(message, &fields);
    for (const Field* field : fields) {
      for (Slot slot{&message, field}; slot.index < size_of(slot); ++slot.index) {
        slots_.push_back(slot);
        if (field->cpp_type() == Field::CPPTYPE_MESSAGE) collect(*child(slot));
      }
    }
  }

  Slot any_slot() {
    Message* const message = pick(messages_);
    const int count = message->GetDescriptor()->field_count();
    if (count == 0) return {};
    return {message, message->GetDescriptor()->field(static_cast<int>(random_() % count)), INT_MAX};
  }

  // Another slot of the same type, from which to copy.
  Slot relative_of(const Slot& slot) {
    std::vector<Slot> relatives;
    for (const Slot& other : slots_) {
      if (other.field->cpp_type() != slot.field->cpp_type()) continue;
      if (slot.field->cpp_type() != Field::CPPTYPE_MESSAGE ||
          other.field->message_type() == slot.field->message_type())
        relatives.push_back(other);
    }
    return relatives.empty() ? slot : pick(relatives);
  }

  static void remove(const Slot& slot) {
    const auto [message, field, index] = slot;
    const Reflection& access = *message->GetReflection();
    if (!field->is_repeated() || index >= size_of(slot)) return access.ClearField(message, field);
    access.SwapElements(message, field, index, size_of(slot) - 1);
    access.RemoveLast(message, field);
  }

  std::string new_text(const Slot& slot) {
    static const std::vector<const Op*> ops = builtin_ops().all();
    if (slot.field->name() == "op" && random_() % 4 > 0) return pick(ops)->schema.name;
    const bool is_content = slot.field->name() == "tensor_content";
    std::string text = text_in(!is_content && random_() % 2 ? relative_of(slot) : slot);
    const std::size_t size = text.size();
    if (is_content || random_() % 2) mutate_bytes_(text);
    if (is_content) text.resize(size);
    return text;
  }

  void change(const Slot& slot) {
    const auto [message, field, index] = slot;
    const Reflection& access = *message->GetReflection();
    const std::int64_t integer = random_() % 2 ? pick(edge_integers) : random_() % 12;
#define WEFT_STORE(Type, value)                                                           \
  return !field->is_repeated()   ? access.Set##Type(message, field, value)                \
         : index < size_of(slot) ? access.SetRepeated##Type(message, field, index, value) \
                                 : access.Add##Type(message, field, value)
    switch (field->cpp_type()) {
      case Field::CPPTYPE_INT32: WEFT_STORE(Int32, static_cast<std::int32_t>(integer));
      case Field::CPPTYPE_INT64: WEFT_STORE(Int64, integer);
      case Field::CPPTYPE_UINT32: WEFT_STORE(UInt32, static_cast<std::uint32_t>(integer));
      case Field::CPPTYPE_UINT64: WEFT_STORE(UInt64, integer);
      case Field::CPPTYPE_DOUBLE: WEFT_STORE(Double, pick(edge_reals));
      case Field::CPPTYPE_FLOAT: WEFT_STORE(Float, static_cast<float>(pick(edge_reals)));
      case Field::CPPTYPE_BOOL: WEFT_STORE(Bool, random_() % 2);
      case Field::CPPTYPE_ENUM: WEFT_STORE(EnumValue, static_cast<int>(random_() % 25));
      case Field::CPPTYPE_STRING: WEFT_STORE(String, new_text(slot));
      case Field::CPPTYPE_MESSAGE: {
        const std::string copy = child(relative_of(slot))->SerializePartialAsString();
        std::ignore = child(slot)->ParsePartialFromString(copy);
      }
    }
#undef WEFT_STORE
  }

  std::mt19937& random_;
  const ByteMutator& mutate_bytes_;
  std::vector<Message*> messages_;
  std::vector<Slot> slots_;
};

}  // namespace

std::string mutated(const Target& target, std::string_view input, std::uint32_t seed,
                    const ByteMutator& mutate_bytes) {
  std::mt19937 random(seed);
  Parts parts = parts_of(input);
  std::vector<std::size_t> weights;
  for (const std::string& part : parts) weights.push_back(part.size() + 8);
  const int index = std::discrete_distribution(weights.begin(), weights.end())(random);

  const Message* const prototype = target.message_in ? target.message_in(index) : nullptr;
  const std::unique_ptr<Message> message(prototype ? prototype->New() : nullptr);
  if (message && random() % 16 > 0 && message->ParsePartialFromString(parts[index])) {
    FieldMutator(random, mutate_bytes).mutate(*message);
    parts[index] = message->SerializePartialAsString();
  } else {
    mutate_bytes(parts[index]);
  }
  return joined(parts);
}

}  // namespace weft::fuzz
