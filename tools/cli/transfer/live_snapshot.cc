#include "tools/cli/transfer/live_snapshot.h"

#include <fmt/core.h>

#include <array>

#include "base/clock.h"
#include "storage/durable/pieces.h"
#include "tools/cli/cluster/map_report.h"
#include "tools/cli/transfer/ownership.h"
#include "tools/cli/transfer/progress.h"

namespace holdfast::cli {
namespace {

// A node answers only once it has stored the whole snapshot.
constexpr std::chrono::hours kSnapshotTimeout(1);
constexpr uint64_t kPiecesAhead = 8;

Status At(const Remote& node, const Status& error) {
  return Error(fmt::format("{}: {}", FormatHostPort(node.address), error.message()));
}

// By the group's own log, which knows of a move before the cluster's map does.
Result<SlotSet> AskOwned(const Remote& node, bool clustered) {
  if (!clustered) return SlotSet({0, kSlotCount - 1});
  TRY(const MapReport map, AskMap(node));
  return map.owned;
}

Status SlotsMoved() {
  return Error("slots changed hands while the snapshots were taken; try again after the move");
}

}  // namespace

std::string NoteOfSlots(const SlotSet& slots) {
  if (slots.size() == kSlotCount) return "";
  return slots.empty() ? "It has no slots.\n"
                       : fmt::format("It has only the slots {}.\n", BriefRanges(slots));
}

std::vector<Option> LiveSnapshot::Options() {
  std::vector<Option> options = Remote::Options();
  options.push_back({"this-node", nullptr,
                     "read the node itself, which may lag, and not the primary of each group"});
  return options;
}

Result<LiveSnapshot> LiveSnapshot::Take(const Arguments& arguments) {
  const bool this_node = arguments.options.contains("this-node");
  TRY(const Remote node,
      this_node ? Remote::OneFromArguments(arguments) : Remote::FromArguments(arguments));
  LiveSnapshot snapshot;
  snapshot.unix_ms_ = UnixMs();
  if (this_node) {
    TRY(const bool clustered, InClusterMode(node));
    TRY(snapshot.Open({node}, clustered));
    return snapshot;
  }
  TRY(const Ownership ownership, AskOwnership(node));
  std::vector<Remote> primaries;
  for (const SlotOwner& owner : ownership.owners) {
    TRY(primaries.emplace_back(), PrimaryOf(owner));
  }
  TRY(snapshot.Open(primaries, ownership.clustered));
  if (snapshot.slots().size() != kSlotCount) return SlotsMoved();
  return snapshot;
}

Status LiveSnapshot::Open(const std::vector<Remote>& nodes, bool clustered) {
  for (const Remote& node : nodes) {
    TRY(const SlotSet owned, AskOwned(node, clustered));
    if (!(owned & slots()).empty()) return SlotsMoved();
    Result<Connection> connection = node.Connect(kSnapshotTimeout);
    if (!connection.ok()) return At(node, connection.status());
    parts_.push_back({node, *std::move(connection), owned});
  }
  for (Part& part : parts_) {
    const Status sent =
        part.connection.Send(std::array<std::string_view, 2>{"HOLDFAST", "SNAPSHOT"});
    if (!sent.ok()) return At(part.node, sent);
  }
  for (Part& part : parts_) {
    const Result<Value> info = part.connection.Receive();
    if (!info.ok()) return At(part.node, info.status());
    part.pieces = info->Field("pieces").integer;
    part.raw_bytes = info->Field("raw-bytes").integer;
    TRY(const SlotSet owned, AskOwned(part.node, clustered));
    if (owned != part.slots) return SlotsMoved();
  }
  return Ok();
}

uint64_t LiveSnapshot::raw_bytes() const {
  uint64_t total = 0;
  for (const Part& part : parts_) total += part.raw_bytes;
  return total;
}

SlotSet LiveSnapshot::slots() const {
  SlotSet all;
  for (const Part& part : parts_) all |= part.slots;
  return all;
}

Status LiveSnapshot::Read(const EffectVisitor& visit) {
  StatusLine line;
  uint64_t done = 0;
  for (Part& part : parts_) {
    const auto filter = [&](const Effect& effect, std::string_view bytes) {
      const bool wanted = effect.db == kSystemDb ? effect.key.starts_with("{functions}")
                                                 : part.slots.Has(effect.slot);
      return wanted ? visit(effect, bytes) : Ok();
    };
    TRY(ReadPart(part, [&](std::string_view chunk) {
      line.ShowBar("Copying", done += chunk.size(), raw_bytes());
      return ForEachEffect(chunk, filter);
    }));
  }
  return Ok();
}

Status LiveSnapshot::ReadPart(Part& part, const ChunkVisitor& visit) {
  constexpr std::array<std::string_view, 2> kRequest{"HOLDFAST", "SNAPSHOT-PIECE"};
  std::string chunk;
  for (uint64_t asked = 0, received = 0; received < part.pieces; ++received) {
    for (; asked < std::min(part.pieces, received + kPiecesAhead); ++asked) {
      if (const Status sent = part.connection.Send(kRequest); !sent.ok())
        return At(part.node, sent);
    }
    const Result<Value> piece = part.connection.Receive();
    if (!piece.ok()) return At(part.node, piece.status());
    TRY(const bool whole, ExpandPiece(piece->text, chunk));
    if (whole) {
      TRY(visit(chunk));
      chunk.clear();
    }
  }
  return chunk.empty() ? Ok() : Error("the snapshot ends inside a chunk");
}

}  // namespace holdfast::cli
