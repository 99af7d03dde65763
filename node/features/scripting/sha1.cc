#include "node/features/scripting/sha1.h"

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <array>

namespace holdfast {

std::string Sha1Hex(std::string_view bytes) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace holdfast
