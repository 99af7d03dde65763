#include "tests/node/engine/simulation/key_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/result.h"

namespace holdfast::simulation {

KeyNames NameKeys(size_t salt) {
  KeyNames names;
  for (size_t key = 0; key < kKeys; ++key) {
    names[key] = fmt::format("k{}{}", static_cast<char>('a' + key), salt);
  }
  return names;
}

std::optional<size_t> KeyIndex(std::string_view word) {
  if (word.size() < 3 || word[0] != 'k') return std::nullopt;
  return word[1] - 'a';
}

std::string Expanded(std::string_view word) {
  const size_t plus = word.find('+');
  std::string bytes(word.substr(0, plus));
  if (plus != word.npos) bytes.append(std::stoul(std::string(word.substr(plus + 1))), '.');
  return bytes;
}

std::string Abridged(std::string_view bytes) {
  const size_t dot = bytes.find('.');
  if (dot == bytes.npos) return std::string(bytes);
  return fmt::format("{}+{}", bytes.substr(0, dot), bytes.size() - dot);
}

std::string Show(const resp::Value& reply) {
  using enum resp::Value::Kind;
  if (reply.kind == kNull) return "nil";
  if (reply.kind == kText) return Abridged(reply.text);
  if (reply.kind == kError) return "-" + reply.text;
  if (reply.kind == kInteger) return std::to_string(reply.integer);
  std::vector<std::string> elements;
  elements.reserve(reply.elements.size());
  for (const resp::Value& element : reply.elements) elements.push_back(Show(element));
  return Show(elements);
}

std::string Show(std::span<const std::string> words) {
  std::string shown = "[";
  for (const std::string& word : words) {
    if (&word != words.data()) shown += ' ';
    shown += word;
  }
  return shown + "]";
}

std::optional<std::string> Difference(const Contents& found, const Contents& expected) {
  const auto [one, other] = std::ranges::mismatch(found, expected);
  if (one == found.end()) return std::nullopt;
  return fmt::format("key k{} is {} and should be {}",
                     static_cast<char>('a' + (one - found.begin())), Show(*one), Show(*other));
}

KeyModel::Outcome KeyModel::Run(std::span<const CommandWords> commands, bool as_transaction,
                                uint64_t epoch) {
  epoch_ = epoch;
  newest_epoch_ = 0;
  std::vector<std::string> replies;
  for (const CommandWords& words : commands) replies.push_back(RunCommand(words));
  return {as_transaction ? Show(replies) : std::move(replies.front()), newest_epoch_};
}

std::string KeyModel::RunCommand(const CommandWords& words) {
  const std::string_view name = words[0];
  if (name == "get") return Get(words[1]);
  if (name == "set") {
    std::string reply = words.back() == "GET" ? Get(words[1]) : "OK";
    Write(words[1]) = {words[2]};
    return reply;
  }
  if (name == "rename" || name == "copy") {
    if (Read(words[1]).empty()) return name == "copy" ? "0" : "-ERR no such key";
    Write(words[2]) = Read(words[1]);
    if (name == "copy") return "1";
    Write(words[1]).clear();
    return "OK";
  }
  if (name == "flushdb" || name == "dbsize") return RunOnDatabase(words);
  return KeyIndex(words[1]) < kStringKeys || name == "del" || name == "exists" ? RunOnEachKey(words)
                                                                               : RunOnLists(words);
}

std::string KeyModel::RunOnEachKey(const CommandWords& words) {
  const std::string_view name = words[0];
  const std::span<const std::string> args = std::span(words).subspan(1);
  if (name == "mget") {
    std::vector<std::string> values;
    for (const std::string& key : args) values.push_back(Get(key));
    return Show(values);
  }
  if (name == "del" || name == "exists") {
    int count = 0;
    for (const std::string& key : args) {
      if (Read(key).empty()) continue;
      ++count;
      if (name == "del") Write(key).clear();
    }
    return std::to_string(count);
  }
  INVARIANT(name == "mset" || name == "msetnx");
  for (size_t at = 0; name == "msetnx" && at < args.size(); at += 2) {
    if (!Read(args[at]).empty()) return "0";
  }
  for (size_t at = 0; at < args.size(); at += 2) Write(args[at]) = {args[at + 1]};
  return name == "mset" ? "OK" : "1";
}

std::string KeyModel::RunOnLists(const CommandWords& words) {
  const std::string_view name = words[0];
  if (name == "lrange") return Show(Read(words[1]));
  if (name == "rpush") {
    Elements& list = Write(words[1]);
    list.insert(list.end(), words.begin() + 2, words.end());
    return std::to_string(list.size());
  }
  if (name == "blpop") {
    for (size_t at = 1; at + 1 < words.size(); ++at) {
      if (!Read(words[at]).empty()) return Show(Elements{words[at], PopFront(words[at])});
    }
    return "nil";
  }
  INVARIANT(name == "lmove" || name == "blmove");
  if (Read(words[1]).empty()) return "nil";
  std::string element = PopFront(words[1]);
  Write(words[2]).push_back(element);
  return element;
}

std::string KeyModel::RunOnDatabase(const CommandWords& words) {
  const bool flushes = words[0] == "flushdb";
  int count = 0;
  for (size_t key = 0; key < kKeys; ++key) {
    if (Read(key).empty()) continue;
    ++count;
    if (flushes) Write(key).clear();
  }
  return flushes ? "OK" : std::to_string(count);
}

std::string KeyModel::Get(std::string_view key) {
  const Elements& elements = Read(key);
  return elements.empty() ? "nil" : elements.front();
}

std::string KeyModel::PopFront(std::string_view key) {
  Elements& list = Write(key);
  std::string element = std::move(list.front());
  list.erase(list.begin());
  return element;
}

const KeyModel::Elements& KeyModel::Read(size_t key) {
  newest_epoch_ = std::max(newest_epoch_, written_in_[key]);
  return contents_[key];
}

KeyModel::Elements& KeyModel::Write(size_t key) {
  written_in_[key] = newest_epoch_ = epoch_;
  return contents_[key];
}

}  // namespace holdfast::simulation
