// What the simulation's commands mean, on a few keys of one database. One thread at a time.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/resp/reply_parser.h"

namespace holdfast::simulation {

// The first keys only ever hold strings, and the others lists.
constexpr size_t kStringKeys = 8;
constexpr size_t kKeys = 12;

using KeyBits = std::bitset<kKeys>;
using KeyNames = std::array<std::string, kKeys>;
// Each key's elements. A string has one, and a missing key none.
using Contents = std::array<std::vector<std::string>, kKeys>;
// A command's name in lower case, and its arguments, abridged.
using CommandWords = std::vector<std::string>;

constexpr std::array<std::string_view, 16> kModelledCommands = {
    "get",  "set",     "mget",   "mset",  "msetnx", "del",   "exists", "rename",
    "copy", "flushdb", "dbsize", "rpush", "lrange", "lmove", "blpop",  "blmove"};

// `salt` decides their slots.
KeyNames NameKeys(size_t salt);
// Nothing if the word is no key's name.
std::optional<size_t> KeyIndex(std::string_view word);

// "v1+3" stands for "v1...", so that big values cost the model nothing.
std::string Expanded(std::string_view word);
std::string Abridged(std::string_view bytes);

// A reply, in the form in which the model gives its own.
std::string Show(const resp::Value& reply);
std::string Show(std::span<const std::string> words);
// The first key in which they differ, or nothing.
std::optional<std::string> Difference(const Contents& found, const Contents& expected);

class KeyModel {
 public:
  struct Outcome {
    std::string reply;
    uint64_t newest_epoch = 0;  // That wrote something which it read or wrote.
  };

  // The contents count as written in epoch 0.
  explicit KeyModel(Contents contents) : contents_(std::move(contents)) {}

  // A command that would block times out.
  Outcome Run(std::span<const CommandWords> commands, bool as_transaction, uint64_t epoch);
  const Contents& contents() const { return contents_; }

 private:
  using Elements = std::vector<std::string>;

  std::string RunCommand(const CommandWords& words);
  std::string RunOnEachKey(const CommandWords& words);
  std::string RunOnLists(const CommandWords& words);
  std::string RunOnDatabase(const CommandWords& words);
  std::string Get(std::string_view key);
  std::string PopFront(std::string_view key);
  const Elements& Read(size_t key);
  const Elements& Read(std::string_view key) { return Read(KeyIndex(key).value()); }
  Elements& Write(size_t key);
  Elements& Write(std::string_view key) { return Write(KeyIndex(key).value()); }

  Contents contents_;
  std::array<uint64_t, kKeys> written_in_{};
  uint64_t epoch_ = 0;
  uint64_t newest_epoch_ = 0;
};

}  // namespace holdfast::simulation
