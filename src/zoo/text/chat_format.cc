#include "zoo/text/chat_format.h"

#include <algorithm>
#include <ctime>
#include <iomanip>

#include "zoo/errors.h"
#include "zoo/text/unicode.h"

namespace weft::zoo::text {
namespace {

// A string in a template's code.
struct Literal {
  std::string text;
  // The code since the string before, without spaces.
  std::string code_before;
};

// Text outside the braces is printed as it is, so it counts as a string too.
std::vector<Literal> literals_of(std::string_view jinja) {
  std::vector<Literal> literals(1);
  const auto take = [&](std::size_t count) {
    const std::string_view part = jinja.substr(0, count);
    jinja.remove_prefix(part.size());
    return part;
  };
  for (bool is_code = false; !jinja.empty();) {
    Literal& next = literals.back();
    if (!is_code) {
      std::size_t size = 0;
      while ((size = jinja.find('{', size)) < jinja.size() - 1 &&
             std::string_view("{%#").find(jinja[size + 1]) == jinja.npos)
        ++size;
      if (const std::string_view text = take(size); !trim_start(text).empty()) {
        next.text = text;
        literals.emplace_back();
      }
      is_code = take(2) != "{#";
      if (!is_code) take(std::min(jinja.find("#}"), jinja.size()) + 2);
    } else if (jinja.starts_with("}}") || jinja.starts_with("%}")) {
      next.code_before += take(2);
      is_code = false;
    } else if (jinja[0] == '"' || jinja[0] == '\'') {
      for (const std::string_view end = take(1); !jinja.empty() && !jinja.starts_with(end);) {
        const std::string_view part = take(jinja[0] == '\\' ? 2 : 1);
        next.text += part == "\\n" ? '\n' : part == "\\t" ? '\t' : part.back();
      }
      take(1);
      literals.emplace_back();
    } else if (const char byte = take(1)[0]; byte > ' ') {
      next.code_before += byte;
    }
  }
  return literals;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// What follows `opening` in the generation prompt, which is the template's last string. Nothing if
// only running the template would tell, as where it chooses between ways to begin reasoning.
std::optional<std::string> reply_start_in(const std::vector<Literal>& literals,
                                          std::string_view opening) {
  // Qwen3 ends with a string that only an option selects.
  const auto last = std::find_if(literals.rbegin(), literals.rend(), [](const Literal& literal) {
    return !trim_start(literal.text).empty() &&
           !contains(literal.code_before, "enable_thinkingisfalse");
  });
  if (last == literals.rend() || !contains(last->text, opening)) return std::nullopt;
  const bool is_a_choice = last + 1 != literals.rend() && last[1].text.starts_with(opening) &&
                           contains(last->code_before, "else");
  if (is_a_choice) return std::nullopt;
  return last->text.substr(last->text.rfind(opening) + opening.size());
}

// What Python's strip() drops.
bool is_python_space(char32_t character) {
  return is_space(character) || (character >= 0x1c && character <= 0x1f);
}

std::string today() {
  const std::time_t now = std::time(nullptr);
  std::tm parts;
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::put_time(localtime_r(&now, &parts), "%d %b %Y");
  return std::move(out).str();
}

}  // namespace

const ChatFormat::Markup ChatFormat::chatml = {"<|im_start|>", "", "\n", "<|im_end|>", "\n"};
const ChatFormat::Markup ChatFormat::llama3 = {"<|start_header_id|>", "<|end_header_id|>", "\n\n",
                                               "<|eot_id|>", ""};

std::optional<ChatFormat> ChatFormat::recognize(std::string_view jinja) {
  const std::vector<Literal> literals = literals_of(jinja);
  const auto mentions = [&](std::string Literal::*field, std::string_view part) {
    return std::ranges::any_of(
        literals, [&](const Literal& literal) { return contains(literal.*field, part); });
  };
  const auto opening = [](const Markup& markup, std::string_view role) {
    return cat(markup.open, role, markup.after_role, markup.gap);
  };

  ChatFormat format;
  for (const Markup* markup : {&chatml, &llama3}) {
    if (mentions(&Literal::text, opening(*markup, "assistant"))) format.markup_ = markup;
  }
  if (!format.markup_) return std::nullopt;
  format.has_begin_token_ =
      mentions(&Literal::code_before, "bos_token") || mentions(&Literal::text, "<|begin_of_text|>");
  format.trims_content_ = mentions(&Literal::code_before, "|trim");

  const std::optional<std::string> reply_start =
      reply_start_in(literals, opening(*format.markup_, "assistant"));
  if (!reply_start) return std::nullopt;
  format.reply_start_ = *reply_start;

  const std::string system = opening(*format.markup_, "system");
  for (const auto& [text, code_before] : literals) {
    const bool is_system_variable =
        code_before.ends_with("system_message=") || code_before.ends_with("system_prompt=");
    const std::size_t close = text.find(format.markup_->close);
    if (text.starts_with(system) && close != text.npos) {
      format.default_system_ = text.substr(system.size(), close - system.size());
    } else if (is_system_variable && !text.empty()) {
      format.default_system_ = text;
    } else if (text.starts_with("Cutting Knowledge Date")) {
      format.dated_lines_ = text + "Today Date: ";
    } else if (code_before.ends_with("date_string=")) {
      format.date_ = text;
    }
  }
  if (mentions(&Literal::code_before, "strftime_now")) {
    // Any other template that tells the time has a preamble of its own.
    if (format.dated_lines_.empty()) return std::nullopt;
    format.date_.reset();
  }
  if (!format.dated_lines_.empty() && !format.default_system_) format.default_system_ = "";
  return format;
}

std::vector<std::string_view> ChatFormat::markers() const {
  std::vector<std::string_view> all = {markup_->open, markup_->after_role, markup_->close};
  std::erase(all, "");
  return all;
}

void ChatFormat::begin_turn(std::string_view role, std::string_view content,
                            std::vector<ChatPiece>& pieces) const {
  pieces.push_back({markup_->open, std::string(role)});
  if (!markup_->after_role.empty()) pieces.push_back({markup_->after_role});
  pieces.back().text.append(markup_->gap).append(content);
}

std::vector<ChatPiece> ChatFormat::render(std::vector<Message> messages,
                                          const ChatOptions& options) const {
  require(!messages.empty(), "a chat must have a message");
  for (int number = 1; auto& [role, content] : messages) {
    require(role == "system" || role == "user" || role == "assistant", "message ", number,
            " has the role ", quote(role), ", which is not system, user or assistant");
    require_utf8(content, cat("message ", number++));
    if (trims_content_)
      content = std::string(trim_end(trim_start(content, is_python_space), is_python_space));
  }
  if (default_system_ && messages[0].role != "system")
    messages.insert(messages.begin(), {"system", *default_system_});
  if (!dated_lines_.empty())
    messages[0].content.insert(0, cat(dated_lines_, date_ ? *date_ : today(), "\n\n"));

  std::vector<ChatPiece> pieces;
  for (const auto& [role, content] : messages) {
    begin_turn(role, content, pieces);
    pieces.push_back({markup_->close, std::string(markup_->after_close)});
  }
  if (options.add_generation_prompt) begin_turn("assistant", reply_start_, pieces);
  return pieces;
}

}  // namespace weft::zoo::text
