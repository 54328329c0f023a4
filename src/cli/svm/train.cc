#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iostream>

#include "cli/commands.h"
#include "cli/svm/words.h"
#include "formats/files.h"

namespace weft::cli {
namespace {

constexpr char usage[] = R"(Usage: weft svm-train [FLAGS] DATA [MODEL]

  -s TYPE        0 C-SVC (the default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
  -t KERNEL      0 linear, 1 polynomial, 2 RBF (the default), 3 sigmoid, 4 precomputed
  -d DEGREE      Of the polynomial; 3
  -g GAMMA       One over the number of features
  -r COEF0       0
  -c C           1
  -n NU          0.5
  -p EPSILON     Of epsilon-SVR's loss; 0.1
  -m MEGABYTES   For the kernel's cache; 100
  -e TOLERANCE   0.001
  -h 0|1         Whether to shrink; 1
  -b 0|1         Whether to fit probabilities; 0
  -wLABEL W      Multiply that class's C by W
  -v FOLDS       Cross-validate, and write no model. Lists, as in -c 1,10 -g 0.1,1, make a grid
  -q             Print no progress and no reports
  --saved-model FOLDER    Also write a SavedModel
  --threads N, --device TYPE, --plugin FILE.so
)";

struct Request {
  explicit Request(SvmWords& words) {
    const std::map<std::string, double*> reals{{"-r", &options.kernel.coef0},
                                               {"-n", &options.nu},
                                               {"-p", &options.epsilon},
                                               {"-e", &options.tolerance}};
    while (words.next_flag()) {
      const std::string& flag = words.flag();
      if (reals.contains(flag)) {
        *reals.at(flag) = words.number();
      } else if (flag == "-c" || flag == "-g") {
        (flag == "-c" ? cs : gammas) = words.numbers();
      } else if (flag == "-h" || flag == "-b") {
        (flag == "-h" ? options.shrinks : options.probabilities) = words.integer(0, 1);
      } else if (flag == "-s") {
        options.type = svm::Type(words.integer(0, 4));
      } else if (flag == "-t") {
        options.kernel.kind = svm::Kernel::Kind(words.integer(0, 4));
      } else if (flag == "-d") {
        options.kernel.degree = words.integer(0, INT32_MAX);
      } else if (flag == "-m") {
        options.cache_bytes = std::int64_t(std::clamp(words.number(), 0.0, 1e9) * 0x1p20);
      } else if (flag == "-v") {
        folds = words.integer(2, INT32_MAX);
      } else if (flag == "-q") {
        is_quiet = true;
      } else if (flag == "--saved-model") {
        saved_model = words.text();
      } else if (int label = 0;
                 flag.starts_with("-w") && absl::SimpleAtoi(flag.substr(2), &label)) {
        options.class_weights[label] = words.number();
      } else {
        words.take_session_flag(options.session);
      }
    }
    require(folds > 0 || cs.size() * gammas.size() == 1, "a list for -c or -g needs -v");
    options.c = cs[0];
    options.kernel.gamma = gammas[0];
  }

  svm::Options options;
  std::vector<double> cs{1}, gammas{0};
  int folds = 0;
  bool is_quiet = false;
  std::string saved_model;
};

// A terminal gets a line that changes every second, and a log a new one every ten.
auto progress_printer() {
  using Clock = std::chrono::steady_clock;
  return [last = Clock::now(), is_terminal = bool(isatty(STDERR_FILENO))](
             std::int64_t solved, std::int64_t all, double violation) mutable {
    if (Clock::now() - last < std::chrono::seconds(is_terminal ? 1 : 10)) return;
    last = Clock::now();
    std::cerr << absl::StrFormat("%d of %d problems solved; violation %-10.3g%c", solved, all,
                                 violation, is_terminal ? '\r' : '\n');
  };
}

void validate(const svm::Data& data, const Request& request) {
  const auto points =
      svm::grid_search(data, request.options, request.cs, request.gammas, request.folds);
  std::pair<double, std::string> best{-HUGE_VAL, ""};
  for (const svm::GridPoint& point : points) {
    const Agreement score(point.predictions, data.labels);
    const std::string flags = cat("-c ", brief(point.c), " -g ", brief(point.gamma));
    const std::string start = (points.size() > 1 ? flags + ": " : "") + "Cross Validation ";
    const bool regresses = is_regression(request.options.type);
    if (regresses) {
      std::cout << start << "Mean squared error = " << score.mean_squared_error << '\n'
                << start << "Squared correlation coefficient = " << score.squared_correlation
                << '\n';
    } else {
      std::cout << start << "Accuracy = " << score.percent << "%\n";
    }
    if (const double merit = regresses ? -score.mean_squared_error : score.percent;
        merit > best.first)
      best = {merit, flags};
  }
  if (points.size() > 1) std::cout << "Best: " << best.second << '\n';
}

void report(const svm::Model& model, bool is_quiet) {
  for (const svm::Report& solved : model.reports) {
    if (!solved.has_converged)
      std::cerr << "WARNING: stopped short of the tolerance; scale the features, or lower C\n";
    if (is_quiet) continue;
    std::cout << absl::StrFormat(
        "optimization finished, #iter = %d\nobj = %f, rho = %f\nnSV = %d, nBSV = %d\n",
        solved.iterations, solved.objective, solved.rho, solved.support_vectors,
        solved.bounded_vectors);
  }
  if (!is_quiet) std::cout << "Total nSV = " << model.vectors.size() << '\n';
}

}  // namespace

void svm_train(const Names& given) {
  SvmWords words(given, usage);
  if (words.asks_for_help()) return;
  Request request(words);
  const Names files = words.files(1, 2);
  const svm::Data data = svm::read_data(files[0]);
  if (!request.is_quiet) request.options.on_progress = progress_printer();
  for (const auto& [label, weight] : request.options.class_weights) {
    if (std::ranges::count(data.labels, label) == 0)
      std::cerr << "WARNING: no row has the label " << label << " that -w names\n";
  }
  if (request.folds > 0) return validate(data, request);

  const std::filesystem::path path =
      files.size() > 1 ? files[1] : std::filesystem::path(files[0]).filename().string() + ".model";
  // Better now than after hours.
  { const FileReplacement writable(path); }
  const svm::Model model = svm::train(data, request.options);
  svm::write_model(model, path);
  report(model, request.is_quiet);
  if (request.saved_model.empty()) return;
  const std::vector<std::int32_t>& indices = data.rows.indices;
  svm::export_model(model, request.saved_model,
                    indices.empty() ? 0
                                    : std::int64_t{std::ranges::max(indices)} +
                                          (std::ranges::count(model.vectors.indices, 0) > 0 &&
                                           model.kernel.kind != svm::Kernel::Kind::precomputed));
}

}  // namespace weft::cli
