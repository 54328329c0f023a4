#include "distributed/collectives/membership.h"

#include <absl/cleanup/cleanup.h>
#include <farmhash.h>

#include <algorithm>
#include <set>

#include "core/dims.h"
#include "core/tensors.h"
#include "core/text.h"
#include "distributed/collectives/gpu_collectives.h"
#include "distributed/config/cluster_file.h"
#include "distributed/hosts.h"

namespace weft {
namespace {

bool is_on_loopback(const Tasks::Task& task) { return is_loopback(host_of(task.address)); }

Ranks ranks_in(const ClusterConfig& config) {
  Ranks ranks{tasks_by_rank(config.target.cluster)};
  std::erase_if(ranks.tasks, [](const Tasks::Task& task) { return !is_replica_job(task.job); });
  require(!config.job.empty(),
          "nothing says which rank this process is: start it by "
          "\"weft launch --replicas\", mpirun or srun, or give the cluster file a \"task\"");
  const std::string name = task_name(config.job, config.task);
  ranks.own = std::ranges::find(ranks.tasks, name, &Tasks::Task::name) - ranks.tasks.begin();
  require(ranks.own < ranks.size(), name, " is not one of the cluster's workers");
  ranks.session = {.threads = 1, .device = "cpu", .target = config.target};
  ranks.session.target->state = "weft/group";
  ranks.session.target->default_task = name;
  return ranks;
}

Shape gathered_shape(const Tensor& x, int ranks) { return joined({{ranks}, x.shape().dims()}); }

}  // namespace

struct Membership::Generation {
  Generation(const Ranks& ranks, const Agreement& agreement, std::chrono::milliseconds timeout)
      : route(agreement.route),
        mesh(ranks, agreement.generation, timeout),
        algorithms(route == Route::gloo ? make_gloo_algorithms(mesh, timeout)
                                        : make_ring_algorithms(mesh)) {
    if (route == Route::local_sockets) mesh.link_locally();
  }

  struct Census {
    std::optional<int> rank_that_differs;
    bool is_on_gpus = true;
  };

  // Gloo would end the process on a message of another size than it expects.
  Census compare_ranks(const Collective& collective, const Tensor& x) {
    const Ranks& ranks = mesh.ranks();
    const Tensor all(u64, {ranks.size(), 2});
    const auto row = [&](int rank) { return all.data<std::uint64_t>().subspan(2 * rank, 2); };
    const std::uint64_t summary = row(ranks.own)[0] =
        util::Fingerprint64(cat(int(collective.kind), ' ', collective.root, type_text(x)));
    // NCCL cannot encrypt either.
    row(ranks.own)[1] = route != Route::tasks && on_gpus.can_take(x);
    algorithms->all_gather(all, collective.tag);
    Census census;
    for (int rank = ranks.size(); rank-- > 0;) {
      if (row(rank)[0] != summary) census.rank_that_differs = rank;
      census.is_on_gpus &= row(rank)[1] != 0;
    }
    return census;
  }

  Tensor compute(const Collective& collective, Tensor x, bool is_on_gpus) {
    std::optional<Tensor> result = is_on_gpus ? on_gpus.run(collective, x) : std::nullopt;
    if (!result) result = compute_on_host(collective, std::move(x));
    const bool gets_zeros =
        collective.kind == Collective::reduce && mesh.ranks().own != collective.root;
    return gets_zeros ? Tensor(result->dtype(), result->shape()) : *result;
  }

  Tensor compute_on_host(const Collective& collective, Tensor x) {
    const Ranks& ranks = mesh.ranks();
    const bool is_root = ranks.own == collective.root;
    if (collective.kind == Collective::all_gather) {
      Tensor all = uninitialized(x.dtype(), gathered_shape(x, ranks.size()));
      copy_elements(x, 0, all, ranks.own * x.count(), x.count());
      if (x.count() > 0) algorithms->all_gather(all, collective.tag);
      return all;
    }
    if (x.count() == 0) return x;
    const bool keeps_x = is_unique(x) || (collective.kind == Collective::broadcast && is_root);
    Tensor result = keeps_x ? x : uninitialized(x.dtype(), x.shape());
    if (collective.kind == Collective::broadcast) {
      algorithms->broadcast(result, collective.root, collective.tag);
    } else {
      algorithms->all_reduce(x, result, collective.tag);
    }
    return result;
  }

  const Route route;
  Mesh mesh;
  const std::unique_ptr<Algorithms> algorithms;
  GpuCollectives on_gpus{mesh, *algorithms};
  std::mutex mutex;
  std::set<std::uint32_t> running;
};

Membership::Membership(GroupOptions options) : options_(std::move(options)) {
  require(options_.timeout.count() > 0 && options_.bucket_bytes > 0,
          "a group's timeout and bucket_bytes must be positive");
  const std::optional<ClusterConfig> config = options_.cluster ? options_.cluster : find_cluster();
  const Ranks alone{.tasks = {{.job = "worker"}}};
  ranks_ = config ? ranks_in(*config) : alone;
  if (ranks_.size() == 1) return;
  const Target& target = config->target;
  offered_ = options_.always_encrypt                             ? Route::tasks
             : config->trusted_network                           ? Route::gloo
             : std::ranges::all_of(ranks_.tasks, is_on_loopback) ? Route::local_sockets
                                                                 : Route::tasks;
  if (!config->is_launched) {
    server_.emplace(ServerOptions{.job = config->job,
                                  .task = config->task,
                                  .cluster = target.cluster,
                                  .credentials = target.credentials,
                                  .threads = 1,
                                  .device = "cpu",
                                  .failure_timeout = target.failure_timeout});
  }
  rejoin();
}

Membership::~Membership() {
  if (generation_ && std::uncaught_exceptions() == 0) generation_->mesh.leave();
}

std::shared_ptr<Membership::Generation> Membership::current() const {
  const std::lock_guard lock(mutex_);
  return generation_;
}

bool Membership::uses_gloo() const {
  const std::shared_ptr<Generation> generation = current();
  return generation && generation->route == Route::gloo;
}

void Membership::rejoin() {
  if (ranks_.size() == 1) return;
  if (const std::shared_ptr<Generation> old = current())
    old->mesh.break_off(Error(Code::aborted, cat(ranks_.tasks[ranks_.own].name, " is rejoining")));
  auto next = std::make_shared<Generation>(ranks_, meet(ranks_, offered_, options_.join_timeout),
                                           options_.timeout);
  const std::lock_guard lock(mutex_);
  generation_.swap(next);
}

Tensor Membership::run(const Collective& collective, Tensor x, const std::stop_token& stop) {
  if (ranks_.size() == 1)
    return collective.kind == Collective::all_gather ? x.reshaped(gathered_shape(x, 1)) : x;
  const std::shared_ptr<Generation> generation = current();
  {
    const std::lock_guard lock(generation->mutex);
    if (!generation->running.insert(collective.tag).second)
      fail(Code::failed_precondition, "two steps cannot run one collective at the same time");
  }
  const absl::Cleanup release = [&] {
    const std::lock_guard lock(generation->mutex);
    generation->running.erase(collective.tag);
  };
  Mesh& mesh = generation->mesh;
  const std::stop_callback on_stop(stop, [&] {
    mesh.break_off(Error(Code::aborted, cat(ranks_.tasks[ranks_.own].name,
                                            " stopped a step in the middle of a collective")));
  });
  std::optional<int> other;
  try {
    mesh.begin_collective();
    const Generation::Census census = generation->compare_ranks(collective, x);
    other = census.rank_that_differs;
    if (!other) return generation->compute(collective, std::move(x), census.is_on_gpus);
  } catch (...) {
    mesh.break_off(current_error());
    throw *mesh.failure();
  }
  fail(Code::invalid_argument, "got ", type_text(x), " here, but another dtype, shape or root on ",
       ranks_.tasks[*other].name);
}

}  // namespace weft
