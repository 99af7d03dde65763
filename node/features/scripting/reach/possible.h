// All that a place in a script may hold, in any run of it. Any thread.
#pragma once

#include <absl/container/inlined_vector.h>

#include <compare>
#include <cstdint>
#include <vector>

namespace holdfast {

// One value that is followed through the code.
struct Known {
  enum class Kind : uint8_t {
    kString,    // `id` stands for a Spelling.
    kTable,     // For all the tables that one instruction makes.
    kFunction,  // For a Prototype.
    kBuiltin,
  };

  auto operator<=>(const Known&) const = default;

  Kind kind;
  int id;
};

// It leaves out nil and the booleans, which cannot name a key, be called or be indexed.
struct Possible {
  static Possible Only(Known::Kind kind, int id) { return {.known = {{kind, id}}}; }
  static Possible Unknown() { return {.unknown = true}; }

  // Returns whether that was new. Too many strings become `unknown`.
  bool Add(const Possible& other);

  absl::InlinedVector<Known, 2> known = {};  // In order.
  // Any string or number, or a table or function that has escaped: one that has gone where it is
  // not followed, and to which anything may happen.
  bool unknown = false;
};

// Arguments or results, of any number.
struct PossibleList {
  static PossibleList Unknown() { return {.further = Possible::Unknown()}; }

  const Possible& operator[](size_t at) const { return at < first.size() ? first[at] : further; }
  // Place by place. Returns whether any of it was new.
  bool Add(const PossibleList& other);
  PossibleList From(size_t at) const;

  std::vector<Possible> first = {};
  Possible further = {};  // Each one after those.
};

}  // namespace holdfast
