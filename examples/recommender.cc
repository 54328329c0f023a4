// Trains a recommender whose table of two million items is spread over parameter servers. A step
// moves and updates only the rows that its batch names. Without a cluster, it runs in this process.
//
//   weft launch --workers 1 --ps 2 -- recommender [STEPS [ITEMS]]

#include "recommender.h"

#include <weft/cluster_config.h>

#include "example.h"

using namespace weft;

void train(const Arguments& arguments) {
  const int steps = arguments.count(0, 1000), items = arguments.count(1, 2'000'000);
  const std::optional<ClusterConfig> config = find_cluster();
  const bool has_servers = config && config->target.cluster.contains("ps");
  const int servers = has_servers ? int(config->target.cluster.at("ps").size()) : 1;

  Graph g;
  const Recommender model(g, items, servers);
  SessionOptions options;
  if (has_servers) {
    place_on_parameter_servers(g, servers);
    options.target = config->target;
  }
  Session session(g, options);
  const Step step = session.prepare({model.feeds, {model.loss}, {model.update}});

  std::mt19937 random;
  for (int i = 1; i <= steps; ++i) {
    const float loss = step(clicks(items, 512, random))[0].item<float>();
    if (i % 100 == 0) std::printf("step %d loss %.4f\n", i, loss);
  }
  const Tensors score =
      session.prepare({model.feeds, {model.accuracy}})(clicks(items, 8192, random));
  std::printf("accuracy %.4f\n", score[0].item<float>());
}

int main(int argc, char** argv) { return run_example(argc, argv, "[STEPS [ITEMS]]", train); }
