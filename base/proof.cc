#include "base/proof.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "base/result.h"

namespace holdfast {

std::string ProofOf(const std::string& secret, std::string_view text) {
  std::string proof(EVP_MD_get_size(EVP_sha256()), '\0');
  INVARIANT(HMAC(EVP_sha256(), secret.c_str(), static_cast<int>(secret.size()),
                 reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                 reinterpret_cast<unsigned char*>(proof.data()), nullptr) != nullptr);
  return proof;
}

bool SameProof(std::string_view given, std::string_view right) {
  return given.size() == right.size() &&
         CRYPTO_memcmp(given.data(), right.data(), right.size()) == 0;
}

}  // namespace holdfast
