#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "node/command/command.h"

namespace holdfast {

// A command and its arguments, to be run later.
class Request {
 public:
  Request() = default;
  // It has its own copy of the arguments.
  Request(const Command& command, Args args) : command_(&command), args_(args) { CopyArgs(); }
  // The arguments must stay as they are until CopyArgs, or for as long as it does.
  static Request Viewing(const Command& command, Args args) {
    Request request;
    request.command_ = &command;
    request.args_ = args;
    return request;
  }
  Request(Request&&) = default;
  Request& operator=(Request&&) = default;

  const Command& command() const { return *command_; }
  Args args() const { return args_; }
  void CopyArgs() {
    if (!words_.empty()) return;
    words_.assign(args_.begin(), args_.end());
    views_.assign(words_.begin(), words_.end());
    args_ = views_;
  }
  void Replace(size_t at, std::string_view value) { views_[at] = words_[at] = value; }

  // With a copy of the arguments.
  size_t MemoryUsage() const {
    size_t bytes = sizeof *this;
    for (const std::string_view word : args_)
      bytes += sizeof(std::string) + sizeof(std::string_view) + word.size();
    return bytes;
  }

 private:
  const Command* command_ = nullptr;
  Args args_;
  std::vector<std::string> words_;
  std::vector<std::string_view> views_;
};

}  // namespace holdfast
