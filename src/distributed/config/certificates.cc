#include "distributed/config/certificates.h"

#include <fcntl.h>
#include <unistd.h>

#include "distributed/network_module.h"
#include "formats/files.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

void write_secret(const fs::path& path, std::string_view text) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) fail_on_file("create", path, errno);
  const bool is_written = write(file, text.data(), text.size()) == std::ssize(text);
  if (close(file) != 0 || !is_written) fail_on_file("write", path, errno);
}

}  // namespace

Credentials make_credentials(std::chrono::hours lifetime) {
  return network().issue_credentials(lifetime);
}

void write_credentials(const Credentials& credentials, const fs::path& folder) {
  // First, since it refuses to replace the key of a cluster that exists.
  write_secret(folder / key_file, credentials.private_key);
  replace_file(folder / certificate_file, credentials.certificate);
  replace_file(folder / authority_file, credentials.authority);
}

Credentials read_credentials(const fs::path& folder) {
  const auto text_of = [&](const char* name) {
    return std::string(without_bom(read_file(folder / name)));
  };
  return network().vet_credentials(
      {text_of(authority_file), text_of(certificate_file), text_of(key_file)}, folder);
}

}  // namespace weft
