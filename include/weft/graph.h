#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

struct GraphState;
class Variable;

// Makes a variable's first value. <weft/init.h> has the usual ones.
using Initializer = std::function<Value(Graph& graph, DType dtype, const Shape& shape)>;

struct GraphOptions {
  // Decides every random op, so that the same program draws the same numbers on every run.
  std::uint64_t seed = 0;
};

struct VariableOptions {
  DType dtype = f32;
  // Whether optimisers update it.
  bool trainable = true;
  // If not 0, a number that rises as layers are constructed. With it, a restore can tell apart
  // those that have only a suffix between their names.
  std::uint64_t layer_number = 0;
  // Whether the name is the whole of it, whatever scope is open. It must then be free.
  bool has_full_name = false;
};

// A dataflow graph. Building it computes nothing; a Session runs it. Copies are handles to the
// same graph. One thread at a time may build it, and not while a session prepares a step of it.
class Graph {
 public:
  // Applies a setting to the nodes that are added while it lives. Guards nest.
  class [[nodiscard]] Guard {
   public:
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard();

   private:
    friend struct GraphAccess;
    explicit Guard(std::shared_ptr<GraphState> state);
    std::shared_ptr<GraphState> state_;
  };

  explicit Graph(GraphOptions options = {});

  // A value that each step that needs it must feed.
  Value input(std::string_view name, DType dtype, Shape shape, Location where = here());
  // Holds a copy of `value`.
  Value constant(const Tensor& value, Location where = here());
  // State that lasts from step to step. Each session has its own, and initialises it itself.
  Variable variable(std::string_view name, Shape shape, const Initializer& initializer,
                    VariableOptions options = {}, Location where = here());
  Variable variable(std::string_view name, const Tensor& initial, Location where = here());
  // Like weft::apply, and also for ops that have no input or no output.
  Values apply(std::string_view op, const Values& inputs, Attrs attrs = {},
               Location where = here());
  Effect effect(std::string_view op, const Values& inputs, Attrs attrs = {},
                Location where = here());

  // Puts "name/" before node names. A name that is taken gets a suffix: "name_1/".
  Guard scope(std::string_view name);
  // Places nodes on a device, such as "/device:CPU:1".
  Guard device(std::string_view name);
  // Makes nodes wait for `effects`, and so makes every step that needs them run those too.
  Guard after(const Effects& effects);
  // Nodes of different stages, and their gradients, are never compiled together. So what one stage
  // computes can leave for another task before the next starts. The usual stage is 0.
  Guard stage(int number);
  // Reports errors at `where`, for a library function to point at its caller. The outermost wins.
  Guard attribute_to(Location where);

  // Look-ups by name, as Value::name() spells it. A wrong name's error lists the nearest ones.
  // The first look-up inside a loaded graph's call adds nodes, and so counts as building it.
  Value value(std::string_view name) const;
  Effect node(std::string_view name) const;
  // In the order of their creation.
  std::vector<Variable> variables() const;

  bool operator==(const Graph& other) const = default;

 private:
  friend struct GraphAccess;
  explicit Graph(std::shared_ptr<GraphState> state) : state_(std::move(state)) {}
  std::shared_ptr<GraphState> state_;
};

// A tensor that lasts from step to step. Where a Value is expected, it stands for `read()`.
// Reads and updates in one step have no order but that of data and of Graph::after.
class Variable {
 public:
  Variable() = default;

  explicit operator bool() const { return static_cast<bool>(handle_); }
  // What checkpoints call it. In a loaded graph, its handle may have another name.
  std::string name() const;
  DType dtype() const;
  const Shape& shape() const;
  // Whether `minimize` updates it. A change holds for all its handles, and for later calls.
  bool trainable() const;
  void set_trainable(bool is_trainable) const;
  Graph graph() const { return handle_.graph(); }
  // What ops such as ResourceGather take, and what a gradient is taken with respect to.
  const Value& handle() const { return handle_; }

  // A snapshot: later updates do not change it.
  Value read(Location where = here()) const;
  operator Value() const { return read({}); }
  const Value operator[](const Subscript& subscript) const { return read({})[subscript]; }

  // Each update is atomic, also between steps that run at once.
  Effect assign(const Operand& value) const;
  Effect assign_add(const Operand& delta) const;
  Effect assign_sub(const Operand& delta) const;
  // Adds `rows[i]` to row `indices[i]`. Repeated indices add up.
  Effect scatter_add(const Value& indices, const Value& rows, Location where = here()) const;

 private:
  friend struct GraphAccess;
  Value handle_;
  // Its place in Graph::variables.
  std::size_t number_ = 0;
};

using Variables = std::vector<Variable>;

// Like Graph::device, with the device that the variable asked for, if any.
Graph::Guard beside(const Variable& variable);

}  // namespace weft
#pragma GCC visibility pop
