#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast::cli {

// Counts things by their kind and remembers a few of each, in bounded memory. One thread at a time.
class Tally {
 public:
  // `name` may be empty. Both may hold any bytes.
  void Add(std::string_view kind, std::string_view name);

  bool empty() const { return kinds_.empty(); }
  // An indented line for each kind.
  std::string Text() const;

 private:
  struct Count {
    uint64_t total = 0;
    std::vector<std::string> examples;
  };

  std::map<std::string, Count> kinds_;
};

}  // namespace holdfast::cli
