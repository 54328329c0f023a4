// Lines of a key and its values, then "SV", and for each vector its coefficients and its entries.

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "formats/libsvm/text.h"

namespace weft::svm {
namespace {

using Names = std::array<std::string_view, 5>;
constexpr Names type_names{"c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"};
constexpr Names kernel_names{"linear", "polynomial", "rbf", "sigmoid", "precomputed"};

std::string lower_word(Lines& lines) {
  return absl::AsciiStrToLower(std::string(lines.word().substr(0, 40)));
}

int take_name(Lines& lines, const Names& names) {
  const std::string name = lower_word(lines);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) lines.refuse("there is no ", quote(name), suggest(name, names));
  return static_cast<int>(found - names.begin());
}

// Those that a model of this kernel must have, in the order of the file.
std::vector<std::pair<const char*, double>> parameters_of(const Kernel& kernel) {
  switch (kernel.kind) {
    case Kernel::Kind::polynomial:
      return {{"degree", kernel.degree}, {"gamma", kernel.gamma}, {"coef0", kernel.coef0}};
    case Kernel::Kind::rbf: return {{"gamma", kernel.gamma}};
    case Kernel::Kind::sigmoid: return {{"gamma", kernel.gamma}, {"coef0", kernel.coef0}};
    default: return {};
  }
}

class ModelParser {
 public:
  explicit ModelParser(Lines& lines) : lines_(lines) {}

  Model run() && {
    for (;;) {
      require(lines_.next(), "has no line \"SV\", so it is not a whole model");
      const std::string key = lower_word(lines_);
      if (key == "sv") break;
      if (!keys_.insert(key).second) lines_.refuse("it has ", key, " twice");
      take_values(key);
      lines_.require_end();
    }
    for (const char* key : {"svm_type", "kernel_type", "nr_class", "total_sv"})
      require(keys_.contains(key), "has no ", key);
    for (const auto& [key, value] : parameters_of(model_.kernel))
      require(keys_.contains(key), "has no ", key);
    require(classes_ == (model_.has_classes() ? std::ssize(model_.labels) : 2),
            "its nr_class does not fit its labels or its type");
    while (lines_.next()) {
      for (int i = 1; i < classes_; ++i) model_.coefficients.push_back(lines_.number());
      lines_.entries(model_.vectors);
    }
    if (model_.vectors.size() != total_)
      fail(Code::data_loss, "has ", model_.vectors.size(), " vectors, but its total_sv is ",
           total_);
    check(model_);
    return std::move(model_);
  }

 private:
  void take_values(const std::string& key) {
    const std::map<std::string, std::vector<double>*> lists{
        {"rho", &model_.rho},
        {"proba", &model_.probability_a},
        {"probb", &model_.probability_b},
        {"prob_density_marks", &model_.density_marks}};
    if (lists.contains(key)) {
      while (lines_.has_word()) lists.at(key)->push_back(lines_.number());
    } else if (key == "svm_type") {
      model_.type = Type(take_name(lines_, type_names));
    } else if (key == "kernel_type") {
      model_.kernel.kind = Kernel::Kind(take_name(lines_, kernel_names));
    } else if (key == "degree") {
      model_.kernel.degree = static_cast<int>(lines_.integer(0, INT32_MAX));
    } else if (key == "gamma" || key == "coef0") {
      (key == "gamma" ? model_.kernel.gamma : model_.kernel.coef0) = lines_.number();
    } else if (key == "nr_class" || key == "total_sv") {
      (key == "nr_class" ? classes_ : total_) = lines_.integer(0, INT32_MAX);
    } else if (key == "label") {
      while (lines_.has_word())
        model_.labels.push_back(static_cast<int>(lines_.integer(INT32_MIN, INT32_MAX)));
    } else if (key == "nr_sv") {
      while (lines_.has_word()) model_.counts.push_back(lines_.integer(0, INT32_MAX));
    } else {
      lines_.refuse(quote(key), " is not part of a LIBSVM model");
    }
  }

  Lines& lines_;
  Model model_;
  std::set<std::string> keys_;
  std::int64_t classes_ = 0, total_ = 0;
};

template <class Numbers = std::vector<double>>
void append_line(std::string& text, const char* key, const Numbers& numbers) {
  text += key;
  for (const auto number : numbers) append_number(text += ' ', double(number));
  text += '\n';
}

}  // namespace

Model read_model(const std::filesystem::path& path) {
  Lines lines(path);
  return naming_file(path, [&] { return ModelParser(lines).run(); });
}

void write_model(const Model& model, const std::filesystem::path& path) {
  check(model);
  const std::int64_t classes = model.has_classes() ? std::ssize(model.labels) : 2;
  std::string text = cat("svm_type ", type_names[int(model.type)], "\nkernel_type ",
                         kernel_names[int(model.kernel.kind)], '\n');
  for (const auto& [key, value] : parameters_of(model.kernel)) append_line(text, key, {value});
  text += cat("nr_class ", classes, "\ntotal_sv ", model.vectors.size(), '\n');
  append_line(text, "rho", model.rho);
  if (model.has_classes()) append_line(text, "label", model.labels);
  if (!model.probability_a.empty()) append_line(text, "probA", model.probability_a);
  if (!model.probability_b.empty()) append_line(text, "probB", model.probability_b);
  if (!model.density_marks.empty()) append_line(text, "prob_density_marks", model.density_marks);
  if (model.has_classes()) append_line(text, "nr_sv", model.counts);
  text += "SV\n";

  FileReplacement file(path);
  auto coefficient = model.coefficients.begin();
  for (std::int64_t row = 0; row < model.vectors.size(); ++row) {
    for (int i = 1; i < classes; ++i) append_number(i > 1 ? text += ' ' : text, *coefficient++);
    append_entries(text, model.vectors, row);
    if (text.size() < chunk_bytes) continue;
    file.write(text);
    text.clear();
  }
  file.write(text);
  file.commit();
}

}  // namespace weft::svm
