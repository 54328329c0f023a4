// Beside LIBSVM's own programs, each side reading the other's files.

#include <fstream>
#include <iterator>
#include <sstream>

#include "cli/program.h"
#include "support/elements.h"
#include "svm/problems.h"

namespace weft::test {
namespace {

struct BothTools : Program {
  // What LIBSVM's program prints, or weft's command of that name, in the scratch folder.
  std::string run(bool is_ours, const std::string& command) const {
    const std::string line =
        cat("cd '", folder.path().native(), "' && ", is_ours ? cat('\'', built("weft"), "' ") : "",
            command, " > printed 2> warned");
    REQUIRE(std::system(line.c_str()) == 0);
    return read_file(folder / "printed");
  }

  void save(const svm::Data& data) const {
    std::ofstream file(folder / "data");
    svm::write_data(data, file);
  }

  double objective(bool is_ours, const std::string& flags) const {
    std::istringstream words(
        run(is_ours, cat("svm-train ", flags, " data ", is_ours ? "ours" : "theirs")));
    double total = 0;
    for (std::string word, equals; words >> word;) {
      if (double value = 0; word == "obj" && words >> equals >> value) total += value;
    }
    return total;
  }

  Numbers predictions(bool is_ours, const char* model, const char* flags = "") const {
    run(is_ours, cat("svm-predict ", flags, " data ", model, " predicted"));
    std::ifstream file(folder / "predicted");
    if (std::string header; file.peek() == 'l') std::getline(file, header);
    return {std::istream_iterator<double>(file), {}};
  }

  void check_agreement(const std::string& flags, double margin = 0) const {
    CAPTURE(flags);
    CHECK(objective(true, flags) == Approx(objective(false, flags)).epsilon(1e-3));
    const Numbers expected = predictions(false, "theirs");
    CHECK_THAT(predictions(true, "theirs"), Catch::Matchers::Approx(expected).margin(1e-9));
    const Numbers actual = predictions(false, "ours");
    std::size_t same = 0;
    for (std::size_t i = 0; i < expected.size(); ++i)
      same += std::abs(actual[i] - expected[i]) <= margin;
    CHECK(same >= 0.995 * expected.size());
  }
};

TEST_CASE_METHOD(BothTools, "each type and kernel agrees, on dense and sparse rows") {
  const int features = GENERATE(6, 60);
  for (const std::string kernel : {"-t 0", "-t 1 -g 0.5 -r 1", "-t 2 -g 0.5", "-t 3 -g 0.01"}) {
    save(clouds(600, 3, features));
    check_agreement(kernel + " -e 1e-5 -s 0 -w2 3");
    // If nu made a whole number of vectors, the margin might not be unique.
    check_agreement(kernel + " -e 1e-6 -s 1 -n 0.803");
    save(clouds(300, 0, features));
    check_agreement(kernel + " -s 3", 0.01);
    check_agreement(kernel + " -s 4", 0.01);
  }
  save(clouds(3000, 1, features));
  check_agreement("-s 2 -n 0.2 -e 1e-5");
}

TEST_CASE_METHOD(BothTools, "a large C and unscaled features agree") {
  svm::Data data = clouds(400, 2);
  save(data);
  check_agreement("-c 1e5 -g 0.5");
  for (std::size_t i = 0; i < data.rows.values.size(); i += 6)
    data.rows.values[i] = 1000 * data.rows.values[i] + 5000;
  save(data);
  check_agreement("-c 10");
}

TEST_CASE_METHOD(BothTools, "a precomputed kernel agrees") {
  const svm::Data points = clouds(90, 3);
  svm::Data data{points.labels};
  for (int i = 0; i < 90; ++i) {
    svm::Rows row{{0, 91}, {0}, {i + 1.0}};
    for (int j = 0; j < 90; ++j) {
      row.indices.push_back(j + 1);
      row.values.push_back(
          std::exp(-std::abs(points.rows.values[6 * i] - points.rows.values[6 * j])));
    }
    data.rows.append(row, 0);
  }
  save(data);
  check_agreement("-t 4");
}

TEST_CASE_METHOD(BothTools, "probabilities agree for one model, and are near for each side's own") {
  save(clouds(900, GENERATE(2, 3)));
  for (const bool is_ours : {true, false}) objective(is_ours, "-b 1");
  const Numbers expected = predictions(false, "theirs", "-b 1");
  const auto mean_distance = [&](const Numbers& actual) {
    REQUIRE(actual.size() == expected.size());
    double total = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) total += std::abs(actual[i] - expected[i]);
    return total / double(actual.size());
  };
  CHECK(mean_distance(predictions(true, "theirs", "-b 1")) < 0.002);
  CHECK(mean_distance(predictions(false, "ours", "-b 1")) < 0.02);
}

TEST_CASE_METHOD(BothTools, "scaling agrees, and each side uses the other's ranges") {
  const std::string flags = GENERATE("-y 0 5", "-l 0");
  save(clouds(40, 0, 12));
  const auto scaled = [&](bool is_ours, const std::string& more) {
    run(is_ours, cat("svm-scale ", more, " data"));
    const svm::Data data = svm::read_data(folder / "printed");
    return std::tuple(data.labels, data.rows.indices, data.rows.values);
  };
  const auto expected = scaled(false, flags + " -s theirs");
  CHECK((scaled(true, flags + " -s ours") == expected));
  CHECK((scaled(true, "-r theirs") == expected && scaled(false, "-r ours") == expected));
}

}  // namespace
}  // namespace weft::test
