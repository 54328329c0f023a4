#pragma once

// ChatML and Llama 3's chat format, as far as a model's Jinja template shows them. The template is
// never run.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/zoo/tokenizer.h"

namespace weft::zoo::text {

// A special token's spelling, and the plain text after it.
struct ChatPiece {
  std::string_view marker;
  std::string text;
};

class ChatFormat {
 public:
  // Nothing if the template is of neither format.
  static std::optional<ChatFormat> recognize(std::string_view jinja);

  // The spellings of the tokens that it needs.
  std::vector<std::string_view> markers() const;
  std::string_view end_of_turn() const { return markup_->close; }
  // Whether the tokenizer's begin token goes before the pieces.
  bool has_begin_token() const { return has_begin_token_; }

  std::vector<ChatPiece> render(std::vector<Message> messages, const ChatOptions& options) const;

 private:
  // A turn is `open`, its role, `after_role`, `gap`, its content, `close` and `after_close`.
  struct Markup {
    std::string_view open, after_role, gap, close, after_close;
  };
  static const Markup chatml, llama3;

  void begin_turn(std::string_view role, std::string_view content,
                  std::vector<ChatPiece>& pieces) const;

  const Markup* markup_ = nullptr;
  bool has_begin_token_ = false;
  bool trims_content_ = false;
  // For a chat that starts with no system message.
  std::optional<std::string> default_system_;
  // Llama 3.1 starts the system message with these lines, and with a date: today's if it has none.
  std::string dated_lines_;
  std::optional<std::string> date_;
  // What the assistant's turn begins with, such as "<think>\n".
  std::string reply_start_;
};

}  // namespace weft::zoo::text
