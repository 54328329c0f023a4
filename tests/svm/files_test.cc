#include <sstream>

#include "cli/program.h"
#include "svm/problems.h"

namespace weft::test {
namespace {

TEST_CASE("data reads the same however it was saved") {
  const std::string text =
      GENERATE(as<std::string>{}, "1 1:0.5 2000000000:-2\n-1\n",
               "\xEF\xBB\xBF# A title\r\n+1\t1:.5  2000000000:-2e0 \r\n\r\n -1.0 # none",
               "1 qid:3 1:+0.5 2000000000:-2\r-1\r");
  const ScratchFolder folder;
  std::ostringstream clean;
  svm::write_data(svm::read_data(folder.write("data", text)), clean);
  CHECK(clean.str() == "1 1:0.5 2000000000:-2\n-1\n");
}

TEST_CASE("a bad line is named by its number") {
  const auto [line, message] =
      GENERATE(table<std::string, std::string>({{"one 1:2", "\"one\" is not a finite number"},
                                                {"1 1:nan", "\"nan\""},
                                                {"1 1:0,5", "\"0,5\""},
                                                {"1 1:", "\"\""},
                                                {"1 2:1 2:1", "2 follows 2"},
                                                {"1 0.5", "not INDEX:VALUE"},
                                                {"1 -1:1", "not INDEX:VALUE"},
                                                {"1 3000000000:1", "not INDEX:VALUE"}}));
  const ScratchFolder folder;
  CHECK_THROWS_WITH(svm::read_data(folder.write("data", "1 1:1\r\n\r\n" + line)),
                    Contains("data\": line 3: ") && Contains(message));
}

TEST_CASE("a model comes back exactly, and one that is cut short is refused") {
  const ScratchFolder folder;
  const svm::Model model = svm::train(
      clouds(12, 3), {.kernel = {svm::Kernel::Kind::polynomial, 0.3, 1}, .probabilities = true});
  svm::write_model(model, folder / "model");
  const svm::Model read = svm::read_model(folder / "model");
  CHECK((read.coefficients == model.coefficients && read.vectors.values == model.vectors.values &&
         read.probability_b == model.probability_b));
  const std::string text = read_file(folder / "model");
  for (std::size_t end = text.rfind('\n', text.size() - 2); end != std::string::npos;
       end = text.rfind('\n', end - 1))
    CHECK_THROWS_AS(svm::read_model(folder.write("short", text.substr(0, end))), Error);
}

TEST_CASE_METHOD(Program, "indices from 0, or far apart, give the same model") {
  const auto report = [&](const std::string& a, const std::string& b, const Words& flags) {
    Words words{"svm-train"};
    words.insert(words.end(), flags.begin(), flags.end());
    words.insert(words.end(),
                 {folder.write("data", "1 " + a + ":1\n2 " + b + ":1\n1 " + a + ":2 " + b + ":1\n"),
                  folder / "model"});
    return weft(words);
  };
  CHECK(report("0", "1", {}) == report("1", "2", {}));
  CHECK(report("1", "2000000000", {"-g", "0.5"}) == report("1", "2", {}));
}

TEST_CASE_METHOD(Program, "wrong flags are named") {
  CHECK_THAT(failure({"svm-train", "-x", "1", "data"}),
             Contains("no flag \"-x\"") && Contains("Usage"));
  CHECK_THAT(failure({"svm-train", "-c", "ten", "data"}), Contains("\"-c\" needs a number"));
  CHECK_THAT(failure({"svm-train", "data", "-c", "1"}), Contains("flags go before the files"));
  CHECK_THAT(failure({"svm-train", "-c", "1,2", "data"}), Contains("needs -v"));
  CHECK_THAT(weft({"svm-scale", "--help"}), Contains("-y LOWER UPPER"));
}

}  // namespace
}  // namespace weft::test
