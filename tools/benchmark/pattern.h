// Requests and replies with holes for numbers, in the notation that `holdfast-load --help` gives.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace holdfast {

// The items that one request is about, and then its serial number.
using Items = std::array<uint32_t, 11>;

struct Shape {
  size_t value_size;       // From Pattern::kDigits to Pattern::kLongestValue.
  uint32_t elements = 10;  // Items in each collection.
};

// Bytes that are built once. Choosing items only overwrites the holes.
class Pattern {
 public:
  static constexpr size_t kDigits = 10;
  static constexpr size_t kLongestValue = size_t{1} << 20;
  // Stands for the digits of an integer reply.
  static constexpr char kAnyNumber = '\0';

  static Result<Pattern> OfRequest(std::string_view text, const Shape& shape);
  static Result<Pattern> OfReply(std::string_view text, const Shape& shape);

  // How many of the items it uses, from the first.
  size_t items() const { return items_; }
  void AppendTo(std::string& out, const Items& items) const;

 private:
  struct Hole {
    size_t offset;
    size_t item;
    char part;
    size_t digits;
  };

  Status AddWords(std::string_view text, bool as_array, const Shape& shape);
  Status AddWord(std::string_view word, const Shape& shape);

  std::string bytes_;
  std::vector<Hole> holes_;
  size_t items_ = 0;
  Shape shape_ = {};
};

struct Exchange {
  static Result<Exchange> Of(std::string_view request, std::string_view reply, const Shape& shape);

  Pattern request;
  Pattern reply;
};

// Takes what both begin with off their fronts. `received` ends up empty unless it is wrong.
void Match(std::string_view& received, std::string_view& awaited);
// The error that shows the line with the first wrong byte.
Status WrongReply(std::string_view received, size_t first_wrong);

}  // namespace holdfast
