// Trains on Fashion-MNIST across a cluster, and carries on after any of its processes is restarted.
// Both ways give what one process would on the whole batch. See docs/distributed.md.
//
//   weft launch --workers 2 --ps 2 -- distributed_mnist ps STEPS CHECKPOINT_FOLDER
//   weft launch --workers 2 --replicas -- distributed_mnist all-reduce STEPS CHECKPOINT_FOLDER

#include <weft/parameter_servers.h>
#include <weft/supervisor.h>

#include <cstdio>

#include "fashion_data.h"

using namespace weft;

// Of each step, over all workers.
constexpr int batch_size = 120;

struct Network {
  Value operator()(const Value& pixels) { return output(relu(hidden(pixels))); }
  Dense hidden{64}, output{10};
};

// One client builds a copy of the network on each worker. The servers add up their gradients.
Effect by_parameter_servers(Network& network, const FashionInputs& inputs, Optimizer& optimizer,
                            const Cluster& cluster) {
  Graph g = inputs.pixels.graph();
  if (!cluster.contains("ps") || !cluster.contains("worker"))
    throw Error(Code::invalid_argument, "the cluster needs both workers and parameter servers");
  const int workers = static_cast<int>(cluster.at("worker").size());
  const Values pixels = split(inputs.pixels, workers, 0),
               classes = split(inputs.classes, workers, 0);
  Values losses;
  for (int i = 0; i < workers; ++i) {
    const auto on = g.device("/job:worker/task:" + std::to_string(i));
    losses.push_back(mean(sparse_softmax_cross_entropy(network(pixels[i]), classes[i])));
  }
  const Effect update = optimizer.minimize(mean(stack(losses)));
  place_on_parameter_servers(g, static_cast<int>(cluster.at("ps").size()));
  return update;
}

void train(bool uses_servers, SupervisorOptions options) {
  if (!uses_servers) options.group.emplace();
  const int rank = uses_servers ? 0 : options.group->rank();
  const int share = batch_size / (uses_servers ? 1 : options.group->size());

  Graph g;
  const auto on = g.device(uses_servers ? "" : options.group->device());
  const FashionInputs inputs(g);
  Network network;
  const Value logits = network(inputs.pixels), loss = inputs.loss(logits);
  const Value accuracy = inputs.accuracy(logits);
  SGD optimizer({.learning_rate = 0.05, .momentum = 0.9});
  Effect update;
  if (uses_servers) {
    const std::optional<ClusterConfig> cluster = find_cluster();
    if (!cluster) throw Error(Code::invalid_argument, "set WEFT_CLUSTER, or use weft launch");
    update = by_parameter_servers(network, inputs, optimizer, cluster->target.cluster);
    options.session.target = cluster->target;
    options.sharded = true;
  } else {
    update = options.group->minimize(optimizer, loss);
  }

  const Fashion training("train"), test("t10k");
  options.on_failure = [](const Error& error) {
    std::printf("recovering from %s\n", error.what());
  };
  Session trained = train_supervised(g, options, [&](Session& session) {
    const Step step = session.prepare({.feeds = inputs.feeds, .effects = {update}});
    return [&, step](std::int64_t number) {
      const Tensors all = training.batch(number * batch_size, batch_size);
      step({all[0].rows(rank * share, share), all[1].rows(rank * share, share)});
      if (rank == 0 && number % 50 == 25) std::printf("step %ld\n", number);
    };
  });
  if (rank > 0) return;
  const Tensors score =
      trained.prepare({inputs.feeds, {loss, accuracy}})({test.images, test.labels});
  std::printf("test loss %.6f accuracy %.4f\n", score[0].item<float>(), score[1].item<float>());
}

int main(int argc, char** argv) try {
  const std::string way = argc == 4 ? argv[1] : "";
  if ((way != "ps" && way != "all-reduce") || std::atoi(argv[2]) < 1) {
    std::fputs("usage: distributed_mnist ps|all-reduce STEPS CHECKPOINT_FOLDER\n", stderr);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  train(way == "ps", {.steps = std::atoi(argv[2]), .folder = argv[3], .save_every = 50});
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
