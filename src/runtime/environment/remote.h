#pragma once

// What the runtime needs of a cluster. src/distributed provides it.

#include <map>
#include <memory>

#include "core/object.h"
#include "graph/ir/node.h"
#include "runtime/environment/rendezvous.h"
#include "runtime/environment/waiting_steps.h"
#include "weft/session.h"

namespace weft {

class Registry;

// A _Send or _Recv whose other half is on another task has that task's number in this hint.
inline constexpr char peer_hint[] = "_peer";
inline bool crosses_tasks(const Node& transfer) { return find_attr(transfer.attrs, peer_hint); }

// Carries one step's parcels between this task and the others. Neither call waits.
class Exchange {
 public:
  using Receiver = std::function<void(Rendezvous::Parcel parcel)>;

  virtual void send(int task, int key, Rendezvous::Parcel parcel) = 0;
  // Calls `receiver` with the key's next parcel, now or later, from any thread.
  virtual void receive(int key, Receiver receiver) = 0;
  // No receiver is called once this has returned.
  virtual void forget_receivers() = 0;

 protected:
  ~Exchange() = default;
};

// A session's side of its cluster. Thread-safe.
class Master {
 public:
  using Runner = std::function<Tensors(Tensors feeds, const RunOptions& options)>;
  using RunCounts = std::map<std::string, std::uint64_t>;

  virtual ~Master() = default;

  // Spreads a step, which is not yet placed, over the tasks. If it `initializes` a variable, it
  // leaves one that has a value as it is. The master must outlive the result.
  virtual Runner prepare(const Function& step, bool initializes) = 0;

  // For each node that names a resource, two tensors: a variable's value, if it has one, and none;
  // or a table's keys and values. The variables of one task are read at one instant.
  virtual Tensors read(std::span<const Node* const> resources) = 0;
  // Takes a variable's value, or a table's keys and values.
  virtual void write(const Node& resource, Tensors contents) = 0;

  // Opens a new link to a task that was lost, and gives its number.
  virtual int reconnect(std::string_view task) = 0;
  virtual int home_of(const Node& resource) = 0;

  // As WaitingSteps::hold, on every task, with one report for each step.
  virtual WaitingSteps::Reports hold_waiting_steps(bool holds) = 0;

  virtual RunCounts run_counts() = 0;
  virtual void set_run_counts(const RunCounts& counts) = 0;
};

// For options with a target. It connects to each task when that is first needed.
std::unique_ptr<Master> make_master(const SessionOptions& options, const Registry& registry);

// What `handles_of` gives for a resource that lives on a task.
struct RemoteResource final : Object {
  static constexpr const char* kind_name = "a resource on a task";

  RemoteResource(Master& its_master, const Node& its_node) : master(its_master), node(its_node) {}
  const char* kind() const override { return kind_name; }

  Master& master;
  const Node& node;
};

}  // namespace weft
