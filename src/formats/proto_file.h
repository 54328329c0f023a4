#pragma once

// Protocol buffers in files, binary or text.

#include <filesystem>
#include <string_view>

namespace google::protobuf {
class Message;
}

namespace weft {

// Tells text from binary by the content, and skips fields that `message` does not have, but for
// those of a text GraphDef that TensorFlow does not have either. Errors give the line of a text,
// and read "is not a `what`".
void parse_proto(std::string_view bytes, std::string_view what, google::protobuf::Message& message);
// The same, with the file's name in errors.
void read_proto(const std::filesystem::path& path, std::string_view what,
                google::protobuf::Message& message);

// Replaces the file atomically: with text if its name ends in "txt" or ".textproto".
// Equal messages give equal bytes.
void write_proto(const std::filesystem::path& path, const google::protobuf::Message& message);

}  // namespace weft
