#include "replication/messages/unsent_file.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <functional>
#include <iterator>
#include <system_error>
#include <utility>

#include "base/address.h"
#include "storage/effects/wire.h"

namespace holdfast {

using consensus::Time;

uint64_t BootId() {
  std::string text;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> text;
  return text.empty() ? RandomId() : std::hash<std::string>()(text);
}

UnsentFile::UnsentFile(std::string path) : path_(std::move(path)) {}

UnsentFile::Contents UnsentFile::Read(Time now) {
  Contents contents;
  std::ifstream file(path_, std::ios::binary);
  exists_ = file.is_open();
  if (!exists_) return contents;
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  FieldReader in(bytes);
  const bool same_boot = in.Unsigned() == boot_id_;
  const bool stopped = in.Unsigned() != 0;
  for (Time& until : contents.until) {
    until = Time(in.Signed());
    if (until != Time()) until = same_boot ? std::min(until, now) : now;
  }
  for (uint64_t left = in.Unsigned(); left != 0 && in.ok(); --left) {
    contents.read_replicas.push_back(in.Unsigned());
  }
  if (!in.ok()) return {.until = {now, now, now}};
  // The last writes to the file may have gone down with the machine. Members see that by BootId.
  if (!same_boot && !stopped) {
    for (const Audience audience : {kToReaders, kToGroups}) {
      contents.until[audience] = std::max(contents.until[audience], Time(1));
    }
  }
  return contents;
}

void UnsentFile::Write(const Contents& contents, bool wanted) {
  if (written_ == contents || !(wanted || exists_)) return;
  std::string bytes;
  PutField(bytes, boot_id_);
  PutField(bytes, uint64_t{contents.stopped});
  for (const Time until : contents.until) PutField(bytes, int64_t{until.count()});
  PutField(bytes, uint64_t{contents.read_replicas.size()});
  for (const uint64_t id : contents.read_replicas) PutField(bytes, id);

  if (file_.fd() < 0) {
    file_ = OwnedDescriptor(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    exists_ = exists_ || file_.fd() >= 0;
  }
  if (file_.fd() >= 0 && ::pwrite(file_.fd(), bytes.data(), bytes.size(), 0) == std::ssize(bytes)) {
    written_ = contents;
    failing_ = false;
    return;
  }
  const std::string why = std::generic_category().message(errno);
  written_.reset();
  const bool emptied = ::truncate(path_.c_str(), 0) == 0;
  if (std::exchange(failing_, true)) return;
  spdlog::warn("Cannot write {}: {}{}", path_, why,
               emptied ? "" : ". A crash may lose published messages unnoticed");
}

}  // namespace holdfast
