#include "node/features/usage_hints/hint_files.h"

#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string>
#include <system_error>
#include <utility>

#include "base/clock.h"
#include "storage/disk.h"

namespace holdfast {
namespace {

namespace fs = std::filesystem;

constexpr const char* kName = "USAGE";
constexpr const char* kOldName = "USAGE.old";
constexpr size_t kMaxBatchBytes = size_t{4} << 20;
constexpr uint64_t kSpareBytes = uint64_t{4} << 20;

struct [[gnu::packed]] Header {
  uint64_t checksum;
  uint32_t size;
  int64_t made_ms;
};

uint64_t ChecksumOf(std::string_view frame) {
  frame.remove_prefix(sizeof(uint64_t));
  return XXH3_64bits(frame.data(), frame.size());
}

// `end` is the frame's, in the file.
using FrameVisitor = std::function<bool(std::string_view batch, int64_t made_ms, uint64_t end)>;

// False if `visit` has stopped it.
bool ReadFrames(const fs::path& path, const FrameVisitor& visit) {
  std::ifstream file(path, std::ios::binary);
  std::string frame(sizeof(Header), '\0');
  for (uint64_t end = 0; file.read(frame.data(), sizeof(Header));) {
    Header header{};
    std::memcpy(&header, frame.data(), sizeof header);
    if (header.size > kMaxBatchBytes) break;
    frame.resize(sizeof header + header.size);
    if (!file.read(frame.data() + sizeof header, header.size)) break;
    if (ChecksumOf(frame) != header.checksum) break;
    end += frame.size();
    if (!visit(std::string_view(frame).substr(sizeof header), header.made_ms, end)) return false;
  }
  return true;
}

Status Check(const std::ofstream& file) {
  return file ? Ok() : FromSystem({errno != 0 ? errno : EIO, std::generic_category()});
}

}  // namespace

StoredHints::StoredHints(fs::path folder) : folder_(std::move(folder)) {
  const auto note_time = [&](int64_t made_ms) {
    last_ms_ = first_ms_ ? std::max(last_ms_, made_ms) : made_ms;
    first_ms_ = first_ms_.value_or(made_ms);
    return true;
  };
  ReadFrames(folder_ / kOldName, [&](std::string_view, int64_t made_ms, uint64_t end) {
    old_bytes_ = end;
    return note_time(made_ms);
  });
  ReadFrames(folder_ / kName, [&](std::string_view batch, int64_t made_ms, uint64_t end) {
    if (batch.empty() && bytes_ != 0) pass_bytes_ = end;
    bytes_ = end;
    return note_time(made_ms);
  });
}

std::optional<int64_t> StoredHints::age_ms() const {
  return first_ms_ ? std::optional(last_ms_ - *first_ms_) : std::nullopt;
}

void StoredHints::Read(const std::function<bool(std::string_view, int64_t)>& visit) const {
  const FrameVisitor aged = [&](std::string_view batch, int64_t made_ms, uint64_t) {
    return batch.empty() || visit(batch, last_ms_ - made_ms);
  };
  if (ReadFrames(folder_ / kOldName, aged)) ReadFrames(folder_ / kName, aged);
}

HintAppender::HintAppender(StoredHints stored)
    : stored_(std::move(stored)), clock_offset_ms_(stored_.last_ms_ - MonotonicMs()) {}

Result<HintAppender> HintAppender::Open(const fs::path& folder) {
  HintAppender appender{StoredHints(folder)};
  TRY(appender.OpenFile());
  return appender;
}

Status HintAppender::OpenFile() {
  const fs::path path = stored_.folder_ / kName;
  file_ = std::ofstream(path, std::ios::binary | std::ios::app);
  TRY(Check(file_));
  std::error_code error;
  if (fs::file_size(path, error) != stored_.bytes_) fs::resize_file(path, stored_.bytes_, error);
  TRY(FromSystem(error));
  return stored_.bytes_ == 0 ? Append({}, 0) : Ok();
}

void HintAppender::RemoveFiles(const fs::path& folder) {
  std::error_code ignored;
  for (const char* name : {kOldName, kName}) fs::remove(folder / name, ignored);
}

bool HintAppender::full() const {
  return has_whole_pass() && stored_.bytes_ > 2 * stored_.pass_bytes_ + kSpareBytes;
}

Status HintAppender::BeginPass() {
  if (has_whole_pass()) {
    std::error_code error;
    fs::rename(stored_.folder_ / kName, stored_.folder_ / kOldName, error);
    TRY(FromSystem(error));
    stored_.old_bytes_ = stored_.bytes_;
  } else if (stored_.bytes_ <= stored_.old_bytes_ + kSpareBytes) {
    // A pass that was cut short is made again in the same file, so that the last whole one stays.
    // That file is emptied once crashes in a row have made it grow too much.
    return Ok();
  }
  stored_.bytes_ = stored_.pass_bytes_ = 0;
  return OpenFile();
}

Status HintAppender::Append(std::string_view batch, int64_t age_ms) {
  if (batch.size() > kMaxBatchBytes) return Ok();
  const Header header{0, static_cast<uint32_t>(batch.size()),
                      MonotonicMs() + clock_offset_ms_ - age_ms};
  std::string frame(reinterpret_cast<const char*>(&header), sizeof header);
  frame += batch;
  const uint64_t checksum = ChecksumOf(frame);
  std::memcpy(frame.data(), &checksum, sizeof checksum);
  file_.write(frame.data(), static_cast<std::streamsize>(frame.size())).flush();
  stored_.bytes_ += frame.size();
  return Check(file_);
}

Status HintAppender::EndPass() {
  TRY(Append({}, 0));
  stored_.pass_bytes_ = stored_.bytes_;
  stored_.old_bytes_ = 0;
  std::error_code error;
  fs::remove(stored_.folder_ / kOldName, error);
  return FromSystem(error);
}

}  // namespace holdfast
