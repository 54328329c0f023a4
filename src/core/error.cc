#include "weft/error.h"

#include "core/text.h"

namespace weft {

std::string_view name_of(Code code) {
  switch (code) {
    case Code::cancelled: return "CANCELLED";
    case Code::invalid_argument: return "INVALID_ARGUMENT";
    case Code::deadline_exceeded: return "DEADLINE_EXCEEDED";
    case Code::not_found: return "NOT_FOUND";
    case Code::already_exists: return "ALREADY_EXISTS";
    case Code::permission_denied: return "PERMISSION_DENIED";
    case Code::resource_exhausted: return "RESOURCE_EXHAUSTED";
    case Code::failed_precondition: return "FAILED_PRECONDITION";
    case Code::aborted: return "ABORTED";
    case Code::out_of_range: return "OUT_OF_RANGE";
    case Code::unimplemented: return "UNIMPLEMENTED";
    case Code::internal: return "INTERNAL";
    case Code::unavailable: return "UNAVAILABLE";
    case Code::data_loss: return "DATA_LOSS";
  }
  return "UNKNOWN";
}

Error::Error(Code code, std::string message, std::string node, Location where)
    : code_(code), message_(printable(message)), node_(std::move(node)), where_(where) {
  if (where.file) text_ = cat(where.file, ':', where.line, ": ");
  text_ += cat(name_of(code), ": ", message_);
}

Error::Error(const Error& other) = default;
Error& Error::operator=(const Error& other) = default;
Error::~Error() = default;

Code code_numbered(int number) {
  const bool is_known = number == int(Code::cancelled) ||
                        (number >= int(Code::invalid_argument) && number <= int(Code::data_loss));
  return is_known ? static_cast<Code>(number) : Code::unavailable;
}

}  // namespace weft
