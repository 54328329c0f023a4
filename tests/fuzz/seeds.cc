#include "fuzz/seeds.h"

#include <google/protobuf/text_format.h>

#include "distributed/subgraph.h"
#include "distributed/wire.h"
#include "formats/checkpoint/bundle_index.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/checkpoint/table_file.h"
#include "formats/files.h"
#include "formats/image.h"
#include "formats/npy.h"
#include "formats/tfrecord.h"
#include "graph/build/builder.h"
#include "ops/driver/catalog.h"
#include "ops/driver/trial.h"
#include "support/onnx_text.h"
#include "support/pictures.h"
#include "support/small_tokenizers.h"
#include "weft/graph_io.h"
#include "weft/sources.h"
#include "weft/svm.h"
#include "weft/weft.h"

namespace weft::fuzz {
namespace {

using namespace std::string_literals;
using Seeds = std::vector<Parts>;
using Texts = std::vector<std::string>;

constexpr std::size_t most_seed_bytes = 6000;

Parts operator+(Parts first, const Parts& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Small networks of one input, with what single ops lack: fusion, branches, loops and lists.
std::vector<std::function<Value(Value)>> networks() {
  const auto weights = [](const Value& x, const Shape& shape) {
    return x.graph().constant(sample_for(f32, shape));
  };
  return {
      [=](const Value& x) {
        return softmax(relu(matmul(x, weights(x, {4, 3})) + 1));
      },
      [=](const Value& x) {
        const Value maps =
            conv2d(reshape(x, {-1, 2, 2, 1}), weights(x, {3, 3, 1, 2}), {.padding = Padding::same});
        return max_pool(relu(maps + weights(x, {2})), {.window = {2, 2}});
      },
      [](const Value& x) {
        return cond(
            mean(x) > 0, [&] { return tanh(x); }, [&] { return x * x; });
      },
      [](const Value& x) {
        const Value rows = list_of_rows(x);
        const Values last = while_loop(
            {x.graph().constant(Tensor::scalar(0)), rows},
            [&](const Values& state) { return state[0] < list_size(rows); },
            [](const Values& state) -> Values {
              return {state[0] + 1, list_set(state[1], state[0], exp(list_get(state[1], 0)))};
            });
        return list_stack(last[1]);
      },
  };
}

void for_each_call(const std::function<void(const testing::Call&)>& visit) {
  for (const auto& [op, rows] : testing::rows_by_op()) {
    for (const testing::OpCase& row : rows) {
      for (const testing::Sample& sample : row.samples) {
        const testing::Call call = testing::Trial(row, sample, dtypes_of(row, sample).front()).call;
        std::size_t bytes = 0;
        for (const Tensor& input : call.inputs) bytes += input.bytes().size();
        if (bytes < most_seed_bytes / 2) visit(call);
      }
    }
  }
}

Seeds graphs() {
  Seeds seeds;
  const auto add = [&](const Graph& graph, const char* name) {
    write_graph(graph, scratch(name));
    seeds.push_back({read_file(scratch(name))});
  };
  for (const auto& network : networks()) {
    Graph graph;
    network(graph.input("x", f32, {dynamic, 4}));
    add(graph, "seed.pb");
    add(graph, "seed.pbtxt");
  }
  for_each_call([&](const testing::Call& call) {
    const bool is_fed = seeds.size() % 2 == 0;
    add(testing::Subject(call, is_fed ? testing::static_mode : testing::constants_mode).graph,
        "seed.pb");
  });
  return seeds;
}

Parts rows_of_table(const std::string& path) {
  Parts parts;
  TableFile(path).scan("", [&](std::string_view key, std::string_view value) {
    parts.emplace_back(key);
    parts.emplace_back(value);
    return true;
  });
  return parts;
}

Parts bundle_at(const std::string& prefix) {
  return Parts{read_file(shard_name(prefix, 0, 1))} + rows_of_table(prefix + ".index");
}

Seeds saved_models() {
  Seeds seeds;
  for (const auto& network : networks()) {
    Graph graph;
    const Value x = graph.input("x", f32, {dynamic, 4});
    const Value y = network(x * graph.variable("scale", {4}, init::constant(2)));
    Session(graph).save(scratch("seed"), {.inputs = {{"x", x}}, .outputs = {{"y", y}}});
    seeds.push_back(Parts{read_file(scratch("seed/saved_model.pb"))} +
                    bundle_at(scratch("seed/variables/variables")));
  }
  return seeds;
}

Seeds onnx_models() {
  using namespace test::onnx;
  const std::string images =
      input("x", {dynamic, 1, 4, 4}) + initializer("w", {2, 1, 1, 2}, "floats: [1, 2, 3, 4]") +
      node("Conv", {"x", "w"}, {"c"}, attribute("pads", "integers: [0, 1, 0, 0]")) +
      node("MaxPool", {"c"}, {"p"}, attribute("kernel_shape", "integers: [2, 2]")) +
      node("Shape", {"p"}, {"s"}) + node("Resize", {"c", "", "", "s"}, {"y"}) + output("y");
  return {{model(dense_layer())}, {model(power_loop())}, {model(images)}};
}

std::vector<TensorToSave> tensors_to_save() {
  return {{"flags", sample_for(boolean, {3})},
          {"halves", sample_for(f32, {2, 2}), parse_slice_spec("4 2 0,2:-")},
          {"halves", sample_for(f32, {2, 2}), parse_slice_spec("4 2 2,2:-")},
          {"step", Tensor::scalar(std::int64_t{7})},
          {"words", Tensor::of(Texts{"warp", "", "weft"})}};
}

Seeds bundles() {
  write_bundle(scratch("seed_bundle"), tensors_to_save());
  return {bundle_at(scratch("seed_bundle"))};
}

std::string slice_file() {
  write_slice_file(scratch("seed_slices"), tensors_to_save());
  return scratch("seed_slices");
}

Seeds arrays() {
  Seeds seeds = {{"\0\0\x08\x02\0\0\0\x02\0\0\0\x02wxyz"s},
                 {"\x93NUMPY\1\0\x38\0{'descr': '>U1', 'fortran_order': True, 'shape': (2,1)}\n"
                  "\0\0\0a\0\0\0b"s}};
  for (const DType dtype : {f16, f64, i32, boolean, DType::string})
    seeds.push_back({npy_bytes(sample_for(dtype, {2, 3}))});
  for (const char* name : {"seed.npz", "seed.safetensors"}) {
    write_weights(scratch(name), {{"a", sample_for(f32, {2, 3})}, {"b", sample_for(i64, {})}});
    seeds.push_back({read_file(scratch(name))});
  }
  return seeds;
}

Seeds records() {
  const std::string example = serialize_example({{"name", Tensor::of(Texts{"a", "bc"})},
                                                 {"pixels", sample_for(f32, {4})},
                                                 {"label", sample_for(i64, {1})},
                                                 {"tags", sample_for(i64, {3})}});
  TfRecordWriter writer(scratch("seed.gz"));
  writer.write(example);
  writer.close();
  return {{example, example}, {framed(example)}, {read_file(scratch("seed.gz"))}};
}

Seeds media() {
  const Tensor picture = sample_for(u8, {9, 7, 3});
  return {{encode_png(picture, 0)},
          {encode_png(sample_for(u16, {3, 3, 2}), -1)},
          {encode_jpeg(picture, {})},
          {encode_jpeg(picture, {.is_progressive = true})},
          {testing::small_bmp},
          {testing::small_gif},
          {"RIFF\x28\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1f\0\0\x80\x3e\0\0\2\0\x10\0"
           "data\4\0\0\0wxyz"s}};
}

Seeds tables() {
  return {{"name,size,count,is_new\nwarp,1.5,3,true\n\"a \"\"b\"\"\nc\",,-2,0\n"},
          {"\xef\xbb\xbfName;Size;Count;Is_New\r\nweft;1.234,5;7;FALSE\r\n\r\n"}};
}

Seeds tokenizers() {
  Seeds seeds;
  for (const std::string& json : {test::byte_level_json(), test::llama2_json(),
                                  test::word_piece_json(), test::unigram_json()})
    seeds.push_back({json, test::chat_settings(test::chatml_template), "Thé cats <s>\r\n12 ａ😀"});
  return seeds;
}

Seeds gguf_files() {
  test::GgufWriter tensors;
  tensors.tensor("f16", {2, 3}, 1, std::string(12, 'a'))
      .tensor("q8_0", {2, 32}, 8, std::string(68, 'b'))
      .tensor("q4_k", {1, 256}, 12, std::string(144, 'c'));
  return {
      {tensors.bytes()}, {test::byte_level_gguf().bytes()}, {test::sentence_piece_gguf().bytes()}};
}

Seeds svm_files() {
  const std::string text = "1 1:0.5 3:-1\n2 2:1\n3 1:2 2:2 # far\n1 1:0.4\n2 2:1.5 3:1\n3 1:3\n";
  const svm::Data data = svm::read_data(scratch_file("seed_rows", text));
  svm::write_scaling(svm::find_scaling(data, {0, 1}, {{0, 1}}), scratch("seed_ranges"));
  Seeds seeds;
  using Kind = svm::Kernel::Kind;
  for (const svm::Options& options : {svm::Options{.probabilities = true},
                                      {.type = svm::Type::one_class, .kernel = {Kind::linear}},
                                      {.type = svm::Type::nu_svr, .kernel = {Kind::polynomial}}}) {
    svm::write_model(svm::train(data, options), scratch("seed_svm"));
    seeds.push_back({text, read_file(scratch("seed_svm")), read_file(scratch("seed_ranges"))});
  }
  return seeds;
}

Parts request(
    const std::string& text, Tensors tensors = {},
    const std::function<void(Message&)>& complete = [](Message&) {}) {
  Message message{{}, std::move(tensors)};
  require(google::protobuf::TextFormat::ParseFromString(text, &message.envelope), text);
  complete(message);
  std::string stream;
  for (const SharedBytes& piece : encode(message)) stream += as_text(piece.bytes);
  std::uint32_t length = 0;
  stream.copy(reinterpret_cast<char*>(&length), sizeof length);
  return {stream.substr(sizeof length, length), stream.substr(sizeof length + length)};
}

const Parts& opening() {
  static const Parts parts = request(
      "request: 1 open_session { optimize: true tasks { name: '/job:worker/task:0' } "
      "tasks { name: '/job:ps/task:0' } }");
  return parts;
}

Parts step_requests(const Tensors& feeds, const std::function<Values(Graph&, Values)>& build) {
  Graph graph;
  FunctionBuilder builder(graph, "step");
  Values inputs;
  for (const Tensor& feed : feeds)
    inputs.push_back(builder.parameter({feed.dtype(), feed.shape()}));
  const FunctionRef step = builder.finish(build(graph, inputs));
  const auto add_step = [&](Message& message) {
    write_subgraphs(*step, *message.envelope.mutable_register_graph(), message.tensors);
  };
  return opening() + request("request: 2 register_graph { graph: 1 }", {}, add_step) +
         request("request: 3 run_step { graph: 1 profile: true }", feeds);
}

Parts state_requests() {
  Graph graph;
  FunctionBuilder builder(graph, "state");
  graph.apply("VarHandleOp", {}, {{"dtype", f32}, {"shape", Shape{2}}, {"shared_name", "v"}});
  const FunctionRef state = builder.finish({});
  const auto add_state = [&](Message& message) {
    write_subgraphs(*state, *message.envelope.mutable_access_state()->mutable_resources(),
                    message.tensors);
  };
  return opening() + request("request: 2", {sample_for(f32, {2})}, add_state) +
         request("request: 3", {}, add_state) +
         request("request: 4 run_counts { replace: true nodes: 'a' counts: 2 }") +
         request("parcel { step: 5 key: 1 }", {Tensor::of(Texts{"a", "bc"})}) +
         request("abort_step: 5") + request("release_graph: 1");
}

Seeds requests() {
  Seeds seeds = {state_requests()};
  for (const auto& network : networks()) {
    seeds.push_back(step_requests({sample_for(f32, {2, 4})}, [&](Graph&, const Values& inputs) {
      return Values{network(inputs[0])};
    }));
  }
  std::string last_op;
  for_each_call([&](const testing::Call& call) {
    if (call.prepare || call.observe || std::exchange(last_op, call.op) == call.op) return;
    seeds.push_back(step_requests(call.inputs, [&](Graph& graph, const Values& inputs) {
      return graph.apply(call.op, inputs, call.attrs);
    }));
  });
  return seeds;
}

}  // namespace

std::vector<Parts> seeds_of(std::string_view target) {
  static const std::map<std::string_view, Seeds (*)()> makers = {
      {"graph", graphs},
      {"saved_model", saved_models},
      {"onnx", onnx_models},
      {"bundle", bundles},
      {"slice_file", [] { return Seeds{rows_of_table(slice_file())}; }},
      {"table", [] { return Seeds{{read_file(slice_file())}}; }},
      {"arrays", arrays},
      {"tfrecord", records},
      {"media", media},
      {"csv", tables},
      {"libsvm", svm_files},
      {"tokenizer", tokenizers},
      {"gguf", gguf_files},
      {"worker", requests},
  };
  return makers.at(target)();
}

}  // namespace weft::fuzz
