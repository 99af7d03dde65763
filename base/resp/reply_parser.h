#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

struct redisReader;

namespace holdfast::resp {

// A RESP2 reply. A null has nothing in it.
struct Value {
  enum class Kind : uint8_t { kNull, kText, kError, kInteger, kArray };

  std::string text;
  int64_t integer = 0;
  std::vector<Value> elements;
  Kind kind = Kind::kNull;

  // From an array of names and values. A missing field is a null.
  Value Field(std::string_view name) const;
};

// Turns bytes into replies, however they are cut. A declared length or count allocates nothing
// until its bytes arrive. One thread at a time.
class ReplyParser {
 public:
  ReplyParser();

  void Feed(std::string_view bytes);
  // Nothing until a whole reply has been fed. An error says that the bytes are not RESP, and lasts.
  Result<std::optional<Value>> Next();

 private:
  std::unique_ptr<Value> reply_;  // The one that is being read. `reader_` points at it.
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace holdfast::resp
