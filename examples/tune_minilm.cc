// Fine-tunes a sentence encoder's ONNX file, so that its embeddings tell topics apart, and saves it
// as ONNX again. FOLDER is a copy of Hugging Face's Xenova/all-MiniLM-L6-v2. The texts are those of
// Debian's package "fortunes".

#include <algorithm>
#include <cctype>
#include <chrono>
#include <map>
#include <random>
#include <utility>

#include "example.h"

using namespace weft;

namespace {

constexpr std::int64_t batch_size = 16, length = 32, held_out = 256;
const std::vector<std::string> topics{"computers", "food", "law", "politics", "science", "sports"};

// WordPiece, for ASCII text.
class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& path) {
    std::istringstream lines(read_text(path));
    for (std::string piece; lines >> piece;) ids_.emplace(piece, ids_.size());
  }

  // Cut to `length`, or padded with zeros.
  std::vector<std::int64_t> operator()(const std::string& text) const {
    std::string spaced;
    for (const unsigned char letter : text) {
      const char lower = static_cast<char>(std::tolower(letter));
      spaced += std::ispunct(letter) ? std::string{' ', lower, ' '} : std::string{lower};
    }
    std::vector<std::int64_t> tokens{ids_.at("[CLS]")};
    std::istringstream words(spaced);
    for (std::string word; words >> word;) add_pieces(word, tokens);
    tokens.resize(std::min<std::size_t>(tokens.size(), length - 1));
    tokens.push_back(ids_.at("[SEP]"));
    tokens.resize(length);
    return tokens;
  }

 private:
  void add_pieces(const std::string& word, std::vector<std::int64_t>& tokens) const {
    for (std::size_t start = 0, end = word.size(); start < end;) {
      const auto piece = ids_.find((start > 0 ? "##" : "") + word.substr(start, end - start));
      if (piece == ids_.end()) {
        --end;
        continue;
      }
      tokens.push_back(piece->second);
      start = std::exchange(end, word.size());
    }
  }

  std::map<std::string, std::int64_t> ids_;
};

// The tokens of each text and its topic, in a random order.
Tensors read_examples(const Tokenizer& tokenize) {
  std::vector<std::pair<std::string, int>> texts;
  for (int topic = 0; topic < std::ssize(topics); ++topic) {
    std::istringstream file(read_text("/usr/share/games/fortunes/" + topics[topic]));
    for (std::string text; std::getline(file, text, '%');) texts.emplace_back(text, topic);
  }
  std::ranges::shuffle(texts, std::mt19937(0));
  std::vector<std::int64_t> tokens;
  std::vector<int> labels;
  for (const auto& [text, topic] : texts) {
    std::ranges::copy(tokenize(text), std::back_inserter(tokens));
    labels.push_back(topic);
  }
  return {Tensor::of(tokens, {std::ssize(labels), length}), Tensor::of(labels)};
}

// The mean of the tokens' states, at unit length, as users of the model take it.
Value embeddings_of(const Signature& encoder) {
  const Value mask = expand_dims(cast(encoder.input("attention_mask"), f32), 2);
  const Value total = sum(encoder.output("last_hidden_state") * mask, 1);
  return total * rsqrt(sum(square(total), 1, true));
}

void tune(const Arguments& arguments) {
  const std::filesystem::path folder = arguments.text(0, "all-MiniLM-L6-v2");
  const Model model(folder / "onnx/model.onnx", {.trainable = {"*"}});
  const Tensors examples = read_examples(Tokenizer(folder / "vocab.txt"));

  Graph g = model.graph();
  const Signature& encoder = model.signature();
  const Value labels = g.input("labels", i32, {dynamic}), embeddings = embeddings_of(encoder);
  const std::int64_t width = embeddings.shape()[1];
  const Variable centres = g.variable("centres", {width, std::ssize(topics)}, init::zeros());
  const Value loss = mean(sparse_softmax_cross_entropy(matmul(embeddings, centres) * 1000, labels));
  const Effect update = Adam({.learning_rate = 1e-4}).minimize(loss);
  // How often the nearest other text is of the same topic, which needs no centres.
  const Value others = matmul(embeddings, embeddings, {.transpose_b = true}) -
                       2 * one_hot(range(0, size_of(labels, 0)), held_out);
  const Value agreement = mean(cast(equal(gather(labels, argmax(others)), labels), f32));

  Session session = model.session();
  const Values feeds{encoder.input("input_ids"), encoder.input("attention_mask"),
                     encoder.input("token_type_ids"), labels};
  const Step train = session.prepare({.feeds = feeds, .effects = {update}});
  const Step score = session.prepare({.feeds = feeds, .fetches = {agreement}});
  const auto batch = [&](std::int64_t first, std::int64_t count) -> Tensors {
    const Tensor tokens = examples[0].rows(first, count);
    return {tokens, tokens.cast(boolean).cast(i64), Tensor(i64, tokens.shape()),
            examples[1].rows(first, count)};
  };
  const auto report = [&](const char* when) {
    std::printf("%s: %.3f of held-out texts have a neighbour of their topic\n", when,
                score(batch(0, held_out))[0].item<float>());
  };

  report("before");
  const std::int64_t batches = (examples[1].count() - held_out) / batch_size;
  std::vector<double> milliseconds;
  for (int step = 0; step < arguments.count(2, 300); ++step) {
    const auto start = std::chrono::steady_clock::now();
    train(batch(held_out + step % batches * batch_size, batch_size));
    milliseconds.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
  }
  std::ranges::sort(milliseconds);
  std::printf("median step: %.1f ms\n", milliseconds[milliseconds.size() / 2]);
  report("after");
  model.save(arguments.text(1, "tuned.onnx"));
}

}  // namespace

int main(int argc, char** argv) {
  return run_example(argc, argv, "FOLDER [OUT.onnx [STEPS]]", tune);
}
