#include "tools/benchmark/batch.h"

#include <fmt/core.h>

#include <array>
#include <cstring>

namespace holdfast {

RequestBatch::RequestBatch(bool writes, size_t size, size_t value_size) : writes_(writes) {
  const std::string key = "$14\r\nkey:" + std::string(kKeyDigits, '0') + "\r\n";
  const std::string value = fmt::format("${}\r\n{}\r\n", value_size, std::string(value_size, 'v'));
  const std::string request =
      writes ? "*3\r\n$3\r\nSET\r\n" + key + value : "*2\r\n$3\r\nGET\r\n" + key;
  const std::string reply = writes ? "+OK\r\n" : value;
  request_size_ = request.size();
  reply_size_ = reply.size();
  key_offset_ = request.find(':') + 1;
  value_offset_ = (writes ? request : reply).find('v');
  for (size_t i = 0; i < size; ++i) {
    requests_ += request;
    replies_ += reply;
  }
}

void RequestBatch::SetKey(size_t position, uint32_t key) {
  std::array<char, kKeyDigits> digits{};
  for (size_t i = kKeyDigits; i-- > 0; key /= 10) digits[i] = static_cast<char>('0' + key % 10);
  char* request = &requests_[position * request_size_];
  char* with_value = writes_ ? request : &replies_[position * reply_size_];
  std::memcpy(request + key_offset_, digits.data(), kKeyDigits);
  std::memcpy(with_value + value_offset_, digits.data(), kKeyDigits);
}

}  // namespace holdfast
