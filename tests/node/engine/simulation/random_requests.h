#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "tests/node/engine/simulation/dice.h"
#include "tests/node/engine/simulation/history.h"

namespace holdfast::simulation {

// Draws the requests of one simulation. Each seed favours other kinds, and no value is written
// twice. One thread at a time.
class RandomRequests {
 public:
  RandomRequests(const KeyNames& names, uint64_t seed);

  ClientRequest Next();

 private:
  CommandWords NextCommand();
  CommandWords OnOneString();
  CommandWords OnSeveralKeys();
  CommandWords OnTwoKeys();
  CommandWords OnOneList();
  CommandWords Blocking();
  const std::string& StringKey();
  const std::string& ListKey();
  std::string Value();

  const KeyNames& names_;
  Dice dice_;
  const size_t strings_;
  const size_t lists_;
  // One in how many, or 0 for none.
  const int transactions_;
  const int blocking_;
  const int two_keys_;
  const int one_list_;
  const int wide_;
  const int big_values_;
  int values_ = 0;
};

}  // namespace holdfast::simulation
