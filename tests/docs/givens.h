#pragma once

// What the docs' examples take for granted.

#include <iostream>

#include "weft/batches.h"
#include "weft/cluster.h"
#include "weft/dlpack.h"
#include "weft/graph_io.h"
#include "weft/model_parallel.h"
#include "weft/replicas.h"
#include "weft/schedules.h"
#include "weft/sparse.h"
#include "weft/summary_writer.h"
#include "weft/weft.h"

using namespace weft;

struct Givens {
  Graph g, graph;
  Value x, y, h0, index, images, labels, logits, loss, accuracy, file_name, words, unknown_id;
  Value row_starts, columns, values;
  Values feeds, image_shards, label_shards;
  Variable w, weights;
  Effect update;
  Tensor a, b, photos, pixels, activations;
  double reward;
  int workers, servers;
  std::int64_t steps, width, step_number;

  Session session;
  Step train, step;
  Model model;
  Signature encoder, decoder;
  Adam adam, optimizer;
  Batches batches;
  Source training_data, test_data;
  CustomOp cube;
  DLManagedTensor* theirs;

  Target target;
  decltype(Target::cluster) cluster;
  Credentials credentials;

  std::function<Tensors(std::int64_t)> batch, feeds_of_portion;
  std::function<Value(Value)> network;
  std::function<Value(Value, Value)> loss_of, my_layer;
  std::function<Values(const Values&)> lower_layers, upper_layers;
  std::function<Replica(Graph&)> replica;
};
