#pragma once

#include <cstdint>
#include <string>

#include "storage/result.h"

namespace rocksdb {
class Env;
}

namespace holdfast {

// The way to the file system. Tests override it to lose power, stall, fail or fill up. Any thread
// may call it.
class Disk {
 public:
  virtual ~Disk() = default;

  virtual rocksdb::Env* env();
  // What an unprivileged process may still write below `path`.
  virtual Result<uint64_t> FreeBytes(const std::string& path);
};

}  // namespace holdfast
