#include "distributed/collectives/collective_ops.h"

#include <farmhash.h>

#include "core/dtypes.h"
#include "graph/build/builder.h"
#include "ops/op_kit.h"

namespace weft {
namespace {

constexpr const char* op_names[] = {"GroupAllReduce", "GroupAllGather", "GroupBroadcast",
                                    "GroupReduce"};

// What one graph's collectives share.
struct Binding {
  std::shared_ptr<Membership> membership;
  mutable std::int64_t instances = 0;
};

const Binding& binding_of(const Op& op) {
  return *std::any_cast<const std::shared_ptr<const Binding>&>(op.closure);
}
Membership& membership_of(const OpContext& op) { return *binding_of(*op.node().op).membership; }
int root_of(const OpContext& op) { return static_cast<int>(op.attr<std::int64_t>("root")); }

template <Collective::Kind kind>
void start(HostCall& op, Completion done) {
  // The name tells apart the copies that inlining makes of one instance.
  const Collective collective{
      kind, root_of(op),
      util::Fingerprint32(cat(op.attr<std::int64_t>("instance"), op.node().name))};
  Membership& membership = membership_of(op);
  membership.threads().start(
      [&membership, collective, x = op.take(0), stop = op.stop(), done]() mutable {
        Tensors outputs;
        std::optional<Error> error;
        try {
          outputs.push_back(membership.run(collective, std::move(x), stop));
        } catch (...) {
          error = current_error();
        }
        done(std::move(outputs), std::move(error));
      });
}

Value backward(const Backward& op, Collective::Kind kind) {
  return add_collective(binding_of(*op.node().op).membership, kind, op.dy(), root_of(op), {});
}

#define WEFT_COLLECTIVE "(input: T) -> (output: T); T: any; root: int; instance: int"

constexpr OpDef table[] = {
    {
        .schema = "GroupAllReduce" WEFT_COLLECTIVE,
        .shape = same_as_input,
        .gradient = [](const Backward& op) -> Values {
          return {backward(op, Collective::all_reduce)};
        },
        .start = start<Collective::all_reduce>,
        .purity = Purity::reads_state,
    },
    {
        .schema = "GroupAllGather" WEFT_COLLECTIVE,
        .shape = [](Inference& op) -> Shapes {
          return {joined({{membership_of(op).ranks().size()}, op.shape(0).dims()})};
        },
        .gradient = [](const Backward& op) -> Values {
          const Value own = op.graph().constant(Tensor::scalar(membership_of(op).ranks().own));
          return {gather(backward(op, Collective::all_reduce), own)};
        },
        .start = start<Collective::all_gather>,
        .purity = Purity::reads_state,
    },
    {
        .schema = "GroupBroadcast" WEFT_COLLECTIVE,
        .shape = same_as_input,
        .gradient = [](const Backward& op) -> Values { return {backward(op, Collective::reduce)}; },
        .start = start<Collective::broadcast>,
        .purity = Purity::reads_state,
    },
    {
        .schema = "GroupReduce" WEFT_COLLECTIVE,
        .shape = same_as_input,
        .gradient = [](const Backward& op) -> Values {
          return {backward(op, Collective::broadcast)};
        },
        .start = start<Collective::reduce>,
        .purity = Purity::reads_state,
    },
};

const Binding& define_ops(const Graph& graph, const std::shared_ptr<Membership>& membership) {
  Registry& registry = GraphAccess::state(graph).registry;
  if (!registry.find(op_names[0])) {
    const auto binding = std::make_shared<const Binding>(Binding{membership});
    for (const OpDef& def : table) registry.add(def, binding);
  }
  return binding_of(registry.get(op_names[0]));
}

}  // namespace

Value add_collective(const std::shared_ptr<Membership>& membership, Collective::Kind kind,
                     const Value& x, int root, Location where) {
  const auto refuse_unless = [&](bool holds, const auto&... message) {
    if (!holds) throw Error(Code::invalid_argument, cat(message...), {}, where);
  };
  const Graph graph = x.graph();
  const Binding& binding = define_ops(graph, membership);
  refuse_unless(binding.membership == membership, "the graph has another group's collectives");
  const int size = membership->ranks().size();
  refuse_unless(root >= 0 && root < size, "the root must be from 0 to ", size - 1, ", got ", root);
  const DType dtype = x.dtype();
  const bool sums = kind == Collective::all_reduce || kind == Collective::reduce;
  refuse_unless(sums ? is_float(dtype) || dtype == i32 || dtype == i64 : is_bytes(dtype),
                "this collective cannot take ", dtype);
  const bool widens = sums && (dtype == f16 || dtype == bf16);
  const Value result = call(op_names[kind], {widens ? cast(x, f32, where) : x},
                            {{"root", root}, {"instance", binding.instances++}}, where);
  return widens ? cast(result, dtype, where) : result;
}

}  // namespace weft
