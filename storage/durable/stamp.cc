#include "storage/durable/stamp.h"

#include <endian.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "storage/durable/tables.h"

namespace holdfast {
namespace {

uint64_t NewestIn(std::string_view bytes, std::string_view salt) {
  const size_t stamp_size = MakeStamp(salt, 0).size();
  uint64_t newest = 0;
  while (const void* found = ::memmem(bytes.data(), bytes.size(), salt.data(), salt.size())) {
    bytes.remove_prefix(static_cast<const char*>(found) - bytes.data());
    if (bytes.size() < stamp_size) break;
    uint64_t serial = 0;
    std::memcpy(&serial, bytes.data() + salt.size(), sizeof serial);
    serial = be64toh(serial);
    if (bytes.starts_with(MakeStamp(salt, serial))) newest = std::max(newest, serial);
    bytes.remove_prefix(1);
  }
  return newest;
}

}  // namespace

std::string MakeStamp(std::string_view salt, uint64_t synced_serial) {
  const std::string body = std::string(salt) + LogKey(synced_serial);
  return body + LogKey(XXH64(body.data(), body.size(), 0));
}

Result<uint64_t> NewestStamp(Disk& disk, const std::string& path, std::string_view salt) {
  std::vector<std::string> names;
  TRY(FromRocks(disk.env()->GetChildren(path, &names)));
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".log"); });
  if (names.empty()) return Error("the write-ahead file is missing");
  const std::string folder = path + "/";
  uint64_t newest = 0;
  for (const std::string& name : names) {
    std::string bytes;
    TRY(FromRocks(rocksdb::ReadFileToString(disk.env(), folder + name, &bytes)));
    newest = std::max(newest, NewestIn(bytes, salt));
  }
  return newest;
}

}  // namespace holdfast
