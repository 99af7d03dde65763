#include "tests/node/engine/simulation/random_requests.h"

#include <utility>

namespace holdfast::simulation {

RandomRequests::RandomRequests(const KeyNames& names, uint64_t seed)
    : names_(names),
      dice_(seed),
      strings_(dice_.Among<size_t>({2, 4, kStringKeys})),
      lists_(dice_.Among<size_t>({2, kKeys - kStringKeys})),
      transactions_(dice_.Among({0, 5, 20})),
      blocking_(dice_.Among({0, 3, 6, 20})),
      two_keys_(dice_.Among({0, 5, 20})),
      one_list_(dice_.Among({2, 4, 10})),
      wide_(dice_.Among({0, 15, 4})),
      big_values_(dice_.Among({0, 0, 0, 15})) {}

ClientRequest RandomRequests::Next() {
  ClientRequest request;
  request.transaction = dice_.OneIn(transactions_);
  for (int left = request.transaction ? dice_.Between(1, 4) : 1; left > 0; --left) {
    request.commands.push_back(NextCommand());
  }
  return request;
}

CommandWords RandomRequests::NextCommand() {
  if (dice_.OneIn(blocking_)) return Blocking();
  if (dice_.OneIn(two_keys_)) return OnTwoKeys();
  if (dice_.OneIn(100)) return {dice_.Among({"flushdb", "dbsize"})};
  if (dice_.OneIn(one_list_)) return OnOneList();
  return dice_.OneIn(2) ? OnOneString() : OnSeveralKeys();
}

CommandWords RandomRequests::OnOneString() {
  if (dice_.OneIn(2)) return {"get", StringKey()};
  if (dice_.OneIn(2)) return {"set", StringKey(), Value()};
  return {"set", StringKey(), Value(), "GET"};
}

// These can be divided among the shards. A wide one makes a batch too big to take idle shards.
CommandWords RandomRequests::OnSeveralKeys() {
  const bool wide = dice_.OneIn(wide_);
  const std::string_view name =
      wide ? "exists" : dice_.Among({"mget", "mget", "mset", "mset", "del", "exists"});
  CommandWords words{std::string(name)};
  const bool any_type = name == "del" || name == "exists";
  for (int keys = wide ? dice_.Between(130, 200) : dice_.Between(1, 4); keys > 0; --keys) {
    words.push_back(any_type && dice_.OneIn(4) ? ListKey() : StringKey());
    if (name == "mset") words.push_back(Value());
  }
  return words;
}

// These need their shards at once.
CommandWords RandomRequests::OnTwoKeys() {
  if (dice_.OneIn(3)) return {"lmove", ListKey(), ListKey(), "LEFT", "RIGHT"};
  if (dice_.OneIn(4)) return {"msetnx", StringKey(), Value(), StringKey(), Value()};
  const bool lists = dice_.OneIn(2);
  const std::string& from = lists ? ListKey() : StringKey();
  const std::string* to = &from;
  while (to == &from) to = lists ? &ListKey() : &StringKey();
  if (dice_.OneIn(3)) return {"copy", from, *to, "REPLACE"};
  return {"rename", from, *to};
}

CommandWords RandomRequests::OnOneList() {
  if (dice_.OneIn(2)) return {"lrange", ListKey(), "0", "-1"};
  if (dice_.OneIn(4)) return {"rpush", ListKey(), Value(), Value()};
  return {"rpush", ListKey(), Value()};
}

CommandWords RandomRequests::Blocking() {
  const char* timeout = dice_.Among({"0.001", "0.003", "0"});
  if (dice_.OneIn(3)) return {"blmove", ListKey(), ListKey(), "LEFT", "RIGHT", timeout};
  if (dice_.OneIn(2)) return {"blpop", ListKey(), ListKey(), timeout};
  return {"blpop", ListKey(), timeout};
}

const std::string& RandomRequests::StringKey() { return names_[dice_.Below(strings_)]; }

const std::string& RandomRequests::ListKey() { return names_[kStringKeys + dice_.Below(lists_)]; }

// The log moves a big value by name, and a reply refers to it without a copy.
std::string RandomRequests::Value() {
  std::string value = "v" + std::to_string(++values_);
  if (dice_.OneIn(big_values_)) value += "+9000";
  return value;
}

}  // namespace holdfast::simulation
