#include "storage/durable/log/reading.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "storage/durable/log/frame.h"

namespace holdfast {
namespace {

// What one file holds, up to its first frame that is not sound.
struct ScannedFile {
  struct Written {
    LogIndex::Place place;
    uint64_t entries;
  };

  std::vector<Written> records;
  stored::State state;
  uint64_t commit_index = 0;
  uint32_t previous_end = 0;
  bool continued = false;
  LogEnd end;
};

Status Unreadable(const LogFolder& folder, uint64_t file, uint64_t offset) {
  return Error(fmt::format("{} is unreadable at byte {}", folder.PathOf(file), offset));
}

// A crash cannot take what was synced. So if a frame past the break says that more was synced than
// can be read, the disk has lost data; otherwise what lies there is a torn tail.
bool IsTornTail(std::string_view bytes, LogEnd& end) {
  end.litter_end = end.offset;
  for (size_t at = FindMark(bytes, {end.mark, end.offset}); at != std::string_view::npos;
       at = FindMark(bytes, {end.mark, end.litter_end})) {
    const auto frame = DecodeFrame(bytes.substr(at), {end.mark, static_cast<uint32_t>(at)});
    if (frame && frame->synced > end.offset) return false;
    end.litter_end = static_cast<uint32_t>(at + (frame ? frame->size : sizeof end.mark));
  }
  return true;
}

Result<ScannedFile> Scan(const LogFolder& folder, uint64_t file) {
  TRY(const std::string contents, folder.Read(file));
  const std::string_view bytes = contents;
  ScannedFile scanned{.end = {.file = file, .mark = MarkAt(bytes)}};
  LogEnd& end = scanned.end;
  while (auto frame = DecodeFrame(bytes.substr(end.offset), {end.mark, end.offset})) {
    stored::Record& record = frame->record;
    scanned.continued = record.continued();
    if (scanned.continued) break;
    if (end.offset == 0) scanned.previous_end = record.previous_end();
    if (record.has_state()) scanned.state = std::move(*record.mutable_state());
    scanned.commit_index = record.commit_index();
    scanned.records.push_back({{record.first_index(), file, end.offset, frame->size},
                               static_cast<uint64_t>(record.entries_size())});
    end.synced = frame->synced;
    end.offset += frame->size;
  }
  // A file gets its name only once its first record is durable.
  if (end.offset == 0 || end.mark != MarkOfFile(scanned.state.salt(), file)) {
    return Unreadable(folder, file, 0);
  }
  if (!IsTornTail(bytes, end)) return Unreadable(folder, file, end.offset);
  return scanned;
}

}  // namespace

Result<RecoveredLog> RecoverLog(const LogFolder& folder) {
  TRY(const uint64_t newest, folder.NewestFile());
  if (newest == 0) return Error("the log has no files");
  std::deque<ScannedFile> files(1);
  TRY(files.front(), Scan(folder, newest));
  const ScannedFile& last = files.back();
  if (last.continued) return Error(fmt::format("{} is missing", folder.PathOf(newest + 1)));

  while (files.front().records.front().place.first_index > last.state.snapshot().index() + 1) {
    const uint64_t file = files.front().end.file - 1;
    TRY(ScannedFile earlier, Scan(folder, file));
    if (earlier.end.offset != files.front().previous_end ||
        earlier.state.salt() != last.state.salt()) {
      return Unreadable(folder, file, earlier.end.offset);
    }
    files.push_front(std::move(earlier));
  }
  RecoveredLog log{.state = last.state, .commit_index = last.commit_index, .end = last.end};
  for (const ScannedFile& file : files) {
    for (const auto& [place, entries] : file.records) {
      log.index.Add(place, entries != 0);
      log.last_index = place.first_index + entries - 1;
    }
  }
  return log;
}

Result<std::vector<stored::Entry>> ReadStretch(const LogFolder& folder, std::string_view salt,
                                               const LogIndex::Stretch& stretch, uint64_t first) {
  const auto missing = [&] { return Error(fmt::format("entry {} of the log is missing", first)); };
  if (stretch.places.empty()) return missing();
  const LogIndex::Place& start = stretch.places.front();
  const LogIndex::Place& last = stretch.places.back();
  TRY(const std::string contents,
      folder.Read(start.file, start.offset, last.offset + last.size - start.offset));
  const std::string_view bytes = contents;
  const uint64_t mark = MarkOfFile(salt, start.file);

  std::vector<stored::Entry> entries;
  for (const LogIndex::Place& place : stretch.places) {
    const size_t at = std::min<size_t>(place.offset - start.offset, bytes.size());
    auto frame = DecodeFrame(bytes.substr(at), {mark, place.offset});
    if (!frame) return Unreadable(folder, place.file, place.offset);
    // This record may have replaced the end of the one before.
    while (!entries.empty() && entries.back().index() >= place.first_index) entries.pop_back();
    for (stored::Entry& entry : *frame->record.mutable_entries()) {
      if (entry.index() == first + entries.size() && entry.index() <= stretch.last_index) {
        entries.push_back(std::move(entry));
      }
    }
  }
  if (entries.empty()) return missing();
  return entries;
}

}  // namespace holdfast
