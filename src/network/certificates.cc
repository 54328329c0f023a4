#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "core/text.h"
#include "network/entries.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// No real host has it, and so it can stand for any task.
constexpr char shared_name[] = "task.weft.invalid";

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Stream = std::unique_ptr<BIO, decltype(&BIO_free)>;

void check(bool succeeded) {
  if (succeeded) return;
  fail(Code::internal, "cannot make a certificate: ", ERR_error_string(ERR_get_error(), nullptr));
}

Key new_key() {
  Key key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  check(key != nullptr);
  return key;
}

// Without an issuer, it is its own.
Certificate issue(const char* name, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuer_key,
                  std::chrono::seconds lifetime,
                  std::initializer_list<std::pair<int, std::string>> extensions) {
  Certificate result(X509_new(), X509_free);
  X509* const made = result.get();
  check(made != nullptr);
  if (!issuer) issuer = made;
  const std::unique_ptr<BIGNUM, decltype(&BN_free)> serial(BN_new(), BN_free);
  constexpr long clock_skew = 24 * 3600;
  check(serial && BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
        BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made)) &&
        X509_set_version(made, X509_VERSION_3) && X509_set_pubkey(made, key) &&
        X509_gmtime_adj(X509_getm_notBefore(made), -clock_skew) &&
        X509_gmtime_adj(X509_getm_notAfter(made), lifetime.count()) &&
        X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                   reinterpret_cast<const unsigned char*>(name), -1, -1, 0) &&
        X509_set_issuer_name(made, X509_get_subject_name(issuer)));
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free);
    check(extension && X509_add_ext(made, extension.get(), -1));
  }
  check(X509_sign(made, issuer_key, EVP_sha256()) > 0);
  return result;
}

template <class Writer>
std::string text_from(Writer write) {
  const Stream stream(BIO_new(BIO_s_mem()), BIO_free);
  check(stream && write(stream.get()));
  char* text = nullptr;
  const long size = BIO_get_mem_data(stream.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

std::string pem_of(const Certificate& certificate) {
  return text_from([&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
}

Stream stream_of(const std::string& text) { return {BIO_new_mem_buf(text.c_str(), -1), BIO_free}; }

// In place of OpenSSL's, which would ask at the terminal.
int no_password(char*, int, int, void*) { return -1; }

Certificate parse_certificate(const std::string& text, const fs::path& file) {
  Certificate result(PEM_read_bio_X509(stream_of(text).get(), nullptr, no_password, nullptr),
                     X509_free);
  require(result != nullptr, quote(file.native()), " holds no PEM certificate");
  return result;
}

}  // namespace

Credentials issue_credentials(std::chrono::hours lifetime) {
  const Key authority_key = new_key(), key = new_key();
  const Certificate authority =
      issue("weft cluster", authority_key.get(), nullptr, authority_key.get(), lifetime,
            {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
             {NID_key_usage, "critical,keyCertSign"},
             {NID_subject_key_identifier, "hash"}});
  const Certificate certificate =
      issue(shared_name, key.get(), authority.get(), authority_key.get(), lifetime,
            {{NID_basic_constraints, "critical,CA:FALSE"},
             {NID_key_usage, "critical,digitalSignature"},
             {NID_ext_key_usage, "serverAuth,clientAuth"},
             {NID_authority_key_identifier, "keyid"},
             {NID_subject_alt_name, cat("DNS:", shared_name)}});
  return {.authority = pem_of(authority),
          .certificate = pem_of(certificate),
          .private_key = text_from([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          }),
          .server_name = shared_name};
}

Credentials vet_credentials(Credentials credentials, const fs::path& folder) {
  parse_certificate(credentials.authority, folder / authority_file);
  const fs::path file = folder / certificate_file;
  const Certificate own = parse_certificate(credentials.certificate, file);
  require(X509_cmp_current_time(X509_get0_notAfter(own.get())) > 0, quote(file.native()),
          " has expired");
  const Key key(PEM_read_bio_PrivateKey(stream_of(credentials.private_key).get(), nullptr,
                                        no_password, nullptr),
                EVP_PKEY_free);
  require(key && X509_check_private_key(own.get(), key.get()), quote((folder / key_file).native()),
          " is not the unencrypted PEM key of ", certificate_file);
  if (X509_check_host(own.get(), shared_name, 0, 0, nullptr) == 1)
    credentials.server_name = shared_name;
  return credentials;
}

}  // namespace weft
