// A record as it stands in a file of the log. Any thread may call these.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/stored.pb.h"
#include "storage/durable/log/entry.h"

namespace holdfast {

// Begins every frame of one file. Nobody can guess it without the salt, and no two files share it,
// so neither a client's value nor what a reused file still holds can pass for a frame.
uint64_t MarkOfFile(std::string_view salt, uint64_t file);

struct FramePlace {
  uint64_t mark = 0;
  uint32_t offset = 0;
};

struct Frame {
  stored::Record record;
  uint32_t size = 0;
  uint32_t synced = 0;  // So much of the file was durable before this frame was written.
};

stored::Entry RowWithoutPayload(const StoredEntry& entry);
// The frame of `record` with these entries added, in pieces. Long payloads are not copied, and the
// other pieces are in `out`, whose contents it replaces. So without entries `out` is the frame.
std::vector<std::string_view> EncodeFrame(const stored::Record& record, FramePlace place,
                                          uint32_t synced, std::string& out,
                                          std::span<const StoredEntry> entries = {});
// Gives `record` the padding with which its frame ends where a sector does.
void PadToSector(stored::Record& record, uint32_t offset);
// Nothing unless `bytes` begin with a whole frame that was written at this place.
std::optional<Frame> DecodeFrame(std::string_view bytes, FramePlace place);
// That of the frame which `bytes` begin with, if they do.
uint64_t MarkAt(std::string_view bytes);
// The first offset from `place` on at which a frame may begin, or npos.
size_t FindMark(std::string_view file, FramePlace place);

}  // namespace holdfast
