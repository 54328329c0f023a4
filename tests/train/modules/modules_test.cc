#include <map>
#include <memory>

#include "train/modules/kit.h"

namespace weft::testing {
namespace {

struct Block {
  RMSNorm norm;
  Attention attention{2};
  Dense mix{4, {.use_bias = false}};
  WEFT_MEMBERS(norm, attention, mix)

  Value operator()(const Value& x) { return mix(x + attention(norm(x))); }
};

class Network {
 public:
  explicit Network(int depth) : blocks(depth) {}
  WEFT_MEMBERS(tokens, places, blocks, dropout, norm_)

  Value operator()(const Value& ids) {
    Value x = tokens(ids);
    x = x + places(x);
    for (Block& block : blocks) x = block(x);
    return norm_(dropout(x, Mode::training), Mode::training);
  }

  Embedding tokens{5, 4};
  Parameter places{{3, 4}};
  std::vector<Block> blocks;
  Dropout dropout{0.5};

 private:
  BatchNorm norm_;
};

TEST_CASE("a module's variables are named after its members, whatever scope is open") {
  Graph g;
  const Value ids = g.input("ids", i32, {dynamic, 3});
  Module<Network> network(2);
  CHECK_THROWS_WITH(variables_of(network), Contains("first called"));
  const auto scope = g.scope("outer");
  network(ids);
  network(ids);
  CHECK(names_of(variables_of(network.blocks[1])) ==
        Texts{"blocks.1.norm.weight", "blocks.1.attention.query.weight",
              "blocks.1.attention.query.bias", "blocks.1.attention.key.weight",
              "blocks.1.attention.key.bias", "blocks.1.attention.value.weight",
              "blocks.1.attention.value.bias", "blocks.1.attention.output.weight",
              "blocks.1.attention.output.bias", "blocks.1.mix.weight"});
  Texts names = names_of(variables_of(network));
  std::erase_if(names, [](const std::string& name) { return name.starts_with("blocks."); });
  CHECK(names == Texts{"tokens.weight", "places", "norm.weight", "norm.bias", "norm.running_mean",
                       "norm.running_var"});
  CHECK(parameter_count(network) == 20 + 12 + 2 * (4 + 4 * 20 + 16) + 8);
  CHECK_THROWS_WITH(name_variables(network, "late"), Contains("has been called"));

  Module<Network> twin(2);
  CHECK_THROWS_WITH(twin(ids), Contains("\"tokens.weight\"") && Contains("prefix"));
  name_variables(twin, "twin");
  twin(ids);
  CHECK(twin.tokens.table().name() == "twin.tokens.weight");
}

TEST_CASE("members may be held in maps, optionals and pointers, and be shared") {
  struct Holder {
    std::map<std::string, Dense> heads{{"age", Dense(1, {.use_bias = false})}};
    std::optional<RMSNorm> absent, present = RMSNorm();
    std::shared_ptr<GroupNorm> first = std::make_shared<GroupNorm>(1), again = first;
    Variable own;
    WEFT_MEMBERS(heads, absent, present, first, again, own)
  };
  Graph g;
  Module<Holder> holder;
  holder.own = g.variable("mine", {2}, init::zeros());
  holder.heads.at("age")((*holder.again)((*holder.present)(g.input("x", f32, {1, 2}))));
  CHECK(names_of(variables_of(holder)) ==
        Texts{"heads.age.weight", "present.weight", "first.weight", "first.bias", "mine"});
}

TEST_CASE("frozen members do not train, whether they were frozen before their call or after") {
  Graph g;
  Module<Network> network(2);
  freeze(network.blocks);
  const Value loss = sum(pow(network(literal(g, {0, 1, 2}, {1, 3}, i32)), 3));
  freeze(network.tokens);
  CHECK(names_of(trainable_variables(loss)) == Texts{"places", "norm.weight", "norm.bias"});
  CHECK(parameter_count(network) == 20);
  const Effect update = Adam({.learning_rate = 0.1}).minimize(loss);
  Session session(g);
  const Numbers table = fetch(session, network.tokens.table());
  session.run({.effects = {update}});
  CHECK(fetch(session, network.tokens.table()) == table);
  CHECK(fetch(session, network.places.variable()) != Numbers(12, 0));
  unfreeze(network);
  CHECK(trainable_variables(loss).size() == variables_of(network).size() - 2);
}

TEST_CASE("a PyTorch state_dict is cast and transposed on its way in") {
  struct Small {
    Conv1D conv{2, {2}, {.use_bias = false}};
    Dense head{2};
    WEFT_MEMBERS(conv, head)
  };
  Graph g;
  Module<Small> small;
  const Value y = small.head(small.conv(literal(g, {1, 10, 100, 1000}, {1, 2, 2}, f32)));
  Adam().minimize(sum(y));
  const ScratchFolder folder;
  const auto path = folder / "torch.safetensors";
  write_weights(path,
                {{"conv.weight", Tensor::of(Numbers{1, 2, 3, 4, 0, 1, 0, 0}, {2, 2, 2}).cast(bf16)},
                 {"head.weight", Tensor::of(Numbers{1, 2, 0, 1}, {2, 2})},
                 {"head.bias", Tensor::of(Numbers{0, 5}).cast(f16)}});
  Session session(g);
  const Numbers before = fetch(session, y);
  RestoreOptions options = from_pytorch(small);
  options.allow_cast = false;
  CHECK_THROWS_WITH(restore_weights(session, path, options), Contains("bf16"));
  options.transpose = [](const std::string&) { return Dims{0, 0, 1}; };
  CHECK_THROWS_WITH(restore_weights(session, path, options),
                    Contains("torch.safetensors") && Contains("\"conv.weight\""));
  CHECK(fetch(session, y) == before);
  CHECK(restore_weights(session, path, from_pytorch(small)).restored.size() == 3);
  CHECK(fetch(session, y) == Numbers{4231 + 2 * 100, 100 + 5});

  save_weights(session, path, variables_of(small.head));
  CHECK(read_weights(path).size() == 2);
  CHECK_THROWS_WITH(save_weights(Session(Graph()), path, variables_of(small)),
                    Contains("another graph"));
}

TEST_CASE("an embedding bag combines the rows of each bag, by offsets or along the last axis") {
  using Case = std::tuple<Combine, bool, Numbers>;
  const auto [combine, is_weighted, expected] =
      GENERATE(Case{Combine::sum, false, {7, -10, 0, 0, 3, -4}},
               Case{Combine::mean, false, {7.0 / 3, -10.0 / 3, 0, 0, 3, -4}},
               Case{Combine::max, false, {5, -2, 0, 0, 3, -4}},
               Case{Combine::sum, true, {13, -18, 0, 0, 6, -8}},
               Case{Combine::mean, true, {2.6, -3.6, 0, 0, 3, -4}});
  Graph g;
  const auto rows = [](Graph& graph, DType dtype, const Shape& shape) {
    return literal(graph, {1, -2, 3, -4, 5, -6}, shape, dtype);
  };
  EmbeddingBag bag(3, 2, {.combine = combine, .padding_id = -1, .initializer = rows});
  const auto weights = [&, has = is_weighted](const Numbers& numbers, const Shape& shape) {
    return has ? literal(g, numbers, shape, f32) : Value();
  };
  const Value padded = bag(literal(g, {0, 2, 0, -1, -1, -1, -1, 1, -1}, {3, 3}, i32),
                           {.weights = weights({1, 2, 2, 9, 9, 9, 9, 2, 9}, {3, 3})});
  const Value ragged = bag(literal(g, {0, 2, 0, 1, -1}, {5}, i64),
                           {literal(g, {0, 3, 3}, {3}, i32), weights({1, 2, 2, 2, 9}, {5})});
  CHECK(ragged.shape() == Shape{3, 2});
  CHECK_THAT(numbers_of(padded), near(expected));
  CHECK_THAT(numbers_of(ragged), near(expected));
  const Value slope = gradients(sum(ragged), bag.table())[0];
  CHECK(sparse_rows(slope));
  CHECK_THAT(numbers_of(slope), near(numbers_of(gradients(sum(padded), bag.table())[0])));
  if (combine == Combine::sum && !is_weighted)
    CHECK(numbers_of(slope) == Numbers{2, 2, 1, 1, 1, 1});
}

TEST_CASE("an embedding bag refuses wrong offsets, ids and weights") {
  Graph g;
  EmbeddingBag bag(3, 2);
  const Value ids = literal(g, {0, 1, 2}, {3}, i32);
  for (const Numbers& offsets : {Numbers{1, 2}, Numbers{0, 4}, Numbers{0, -1}}) {
    CHECK_THROWS_WITH(numbers_of(bag(ids, {literal(g, offsets, {2}, i32)})),
                      Contains("offsets must"));
  }
  CHECK_THROWS(numbers_of(bag(ids + 1)));
  CHECK_THROWS_WITH(bag(ids, {literal(g, {0}, {1})}), Contains("integers"));
  CHECK_THROWS_WITH(bag(ids, {.weights = literal(g, {1}, {1})}), Contains("weights are [1]"));
  CHECK_THROWS_WITH(EmbeddingBag(3, 2, {.combine = Combine::max})(ids, {.weights = ids}),
                    Contains("no weights"));
}

}  // namespace
}  // namespace weft::testing
