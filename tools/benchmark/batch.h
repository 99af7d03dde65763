// The bytes of one pipeline of requests, and of the replies that must come back. For one thread at
// a time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace holdfast {

// Keys are "key:" and ten digits. A value starts with its key's digits, so a reply to the wrong
// request does not pass. Both texts are built once; choosing keys only overwrites digits.
class RequestBatch {
 public:
  static constexpr size_t kKeyDigits = 10;

  // `value_size` is at least kKeyDigits.
  RequestBatch(bool writes, size_t size, size_t value_size);

  void SetKey(size_t position, uint32_t key);

  // The first `count` requests, and their replies.
  std::string_view Requests(size_t count) const {
    return {requests_.data(), count * request_size_};
  }
  std::string_view Replies(size_t count) const { return {replies_.data(), count * reply_size_}; }

 private:
  bool writes_;
  std::string requests_;
  std::string replies_;
  size_t request_size_ = 0;
  size_t reply_size_ = 0;
  size_t key_offset_ = 0;    // In a request.
  size_t value_offset_ = 0;  // In the request of a write, or the reply of a read.
};

}  // namespace holdfast
