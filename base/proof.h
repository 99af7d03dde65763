// Showing that one knows a secret, without sending it. Any thread.
#pragma once

#include <string>
#include <string_view>

namespace holdfast {

// HMAC-SHA-256.
std::string ProofOf(const std::string& secret, std::string_view text);
// Takes the same time wherever they differ.
bool SameProof(std::string_view given, std::string_view right);

}  // namespace holdfast
