#include <iostream>

#include "cli/commands.h"
#include "cli/svm/words.h"
#include "formats/libsvm/text.h"

namespace weft::cli {
namespace {

constexpr char usage[] = R"(Usage: weft svm-predict [FLAGS] DATA MODEL OUTPUT

  -b 0|1   Whether to give probabilities; 0
  -q       Print nothing
  --saved-model FOLDER    Also write the model as a SavedModel
  --threads N, --device TYPE, --plugin FILE.so
)";

void write_predictions(const svm::Model& model, const svm::Predictions& found,
                       const std::filesystem::path& path) {
  const std::size_t each = found.probabilities.size() / found.values.size();
  std::string text;
  if (each > 0) {
    // As LIBSVM spells it.
    text = model.has_classes() ? "labels" : "label normal outlier";
    for (const int label : model.labels) text += cat(' ', label);
    text += '\n';
  }
  for (std::size_t row = 0; row < found.values.size(); ++row) {
    svm::append_number(text, found.values[row]);
    for (std::size_t i = 0; i < each; ++i)
      svm::append_number(text += ' ', found.probabilities[row * each + i], 6);
    text += '\n';
  }
  // LIBSVM's users name these, which cannot be replaced.
  if (path == "/dev/null") return;
  path == "/dev/stdout" ? void(std::cout << text) : replace_file(path, text);
}

}  // namespace

void svm_predict(const Names& given) {
  SvmWords words(given, usage);
  if (words.asks_for_help()) return;
  svm::PredictOptions options;
  bool is_quiet = false;
  std::string saved_model;
  while (words.next_flag()) {
    if (words.flag() == "-b") {
      options.probabilities = words.integer(0, 1);
    } else if (words.flag() == "-q") {
      is_quiet = true;
    } else if (words.flag() == "--saved-model") {
      saved_model = words.text();
    } else {
      words.take_session_flag(options.session);
    }
  }
  const Names files = words.files(3, 3);
  const svm::Model model = svm::read_model(files[1]);
  const svm::Data data = svm::read_data(files[0]);
  if (options.probabilities && is_regression(model.type) && !model.probability_a.empty()) {
    options.probabilities = false;
    if (!is_quiet)
      std::cout << "Errors follow a Laplace distribution, with sigma=" << model.probability_a[0]
                << '\n';
  }
  const svm::Predictions found = svm::predict(model, data.rows, options);
  write_predictions(model, found, files[2]);
  if (!saved_model.empty()) svm::export_model(model, saved_model);
  if (is_quiet) return;
  const Agreement score(found.values, data.labels);
  if (is_regression(model.type)) {
    std::cout << "Mean squared error = " << score.mean_squared_error << " (regression)\n"
              << "Squared correlation coefficient = " << score.squared_correlation
              << " (regression)\n";
  } else {
    std::cout << "Accuracy = " << score.percent << "% (" << score.correct << '/'
              << data.labels.size() << ") (classification)\n";
  }
}

}  // namespace weft::cli
