#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "node/command/command.h"

namespace holdfast {

// A command with its own copy of its arguments, to be run later.
class Request {
 public:
  Request() = default;
  Request(const Command& command, Args args)
      : command_(&command), words_(args.begin(), args.end()) {
    views_.assign(words_.begin(), words_.end());
  }
  Request(Request&&) = default;
  Request& operator=(Request&&) = default;

  const Command& command() const { return *command_; }
  Args args() const { return views_; }
  void Replace(size_t at, std::string_view value) { views_[at] = words_[at] = value; }

  size_t MemoryUsage() const {
    size_t bytes = sizeof *this;
    for (const std::string& word : words_)
      bytes += sizeof(std::string) + sizeof(std::string_view) + word.size();
    return bytes;
  }

 private:
  const Command* command_ = nullptr;
  std::vector<std::string> words_;
  std::vector<std::string_view> views_;
};

}  // namespace holdfast
