#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/result.h"

namespace holdfast {

// A client's label stands unquoted in CLIENT LIST, so it may hold nothing that could end it.
inline Status CheckLabel(std::string_view label, std::string_view what) {
  if (std::all_of(label.begin(), label.end(), [](char c) { return c > ' ' && c <= '~'; }))
    return Ok();
  return Error("ERR " + std::string(what) +
               " cannot contain spaces, newlines or special characters.");
}

}  // namespace holdfast
