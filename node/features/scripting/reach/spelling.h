// What is known of a string in a script before the script runs. Any thread.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace holdfast {

// A string as a series of pieces, such as KEYS[1] .. ":count".
struct Spelling {
  struct Piece {
    enum class Kind : uint8_t { kText, kKey, kAnyKey, kArgument };

    auto operator<=>(const Piece&) const = default;

    Kind kind = Kind::kText;
    int index = 0;  // In KEYS or ARGV, from 1.
    std::string text = {};
  };

  static constexpr size_t kMaxTextBytes = 256;  // In one piece.

  auto operator<=>(const Spelling&) const = default;

  // Null unless it is the same text in every run. A whole number counts as its digits.
  const std::string* constant() const {
    return Is(Piece::Kind::kText) ? &pieces.front().text : nullptr;
  }
  bool Is(Piece::Kind kind) const { return !open && pieces.size() == 1 && pieces[0].kind == kind; }
  // What would make it too long is left open. So is a second kAnyKey, which may be another key.
  void Append(const Spelling& tail);

  std::vector<Piece> pieces;
  bool open = false;  // Anything may follow the pieces.
};

// An argument of redis.call: any one of these spellings.
struct Word {
  std::vector<Spelling> spellings;
  bool unknown = false;  // Or anything else.
};

// The arguments of one redis.call in the code.
struct CallSite {
  const Word& operator[](size_t at) const { return at < words.size() ? words[at] : further; }

  std::vector<Word> words;
  Word further;  // Each of any number that follow.
};

}  // namespace holdfast
