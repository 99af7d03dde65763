#include "replication/transport/snapshot_transfer.h"

#include "proto/peer.pb.h"
#include "storage/durable/rows.h"

namespace holdfast {
namespace {

constexpr size_t kFrameBytes = 1 << 20;
constexpr auto kTimeout = std::chrono::seconds(10);

}  // namespace

Status SendSnapshot(Link& link, PieceReader& reader, const std::function<bool()>& wanted) {
  peer::Frame frame;
  *frame.mutable_snapshot() = ToRow(reader.info());
  TRY(link.Send(frame, kTimeout));
  for (uint64_t left = reader.info().pieces; left > 0;) {
    if (!wanted()) return Error("it is no longer wanted");
    frame.Clear();
    for (size_t bytes = 0; bytes < kFrameBytes && left > 0; --left) {
      TRY(std::optional<std::string> piece, reader.NextPiece());
      bytes += piece->size() + 1;
      frame.add_pieces(*std::move(piece));
    }
    TRY(link.Send(frame, kTimeout));
  }
  return Ok();
}

Status ReceiveSnapshot(Link& link, const peer::Frame& head, Store& store,
                       const std::function<Status(const SnapshotInfo&)>& adopt) {
  SnapshotInfo snapshot = FromRow(head.snapshot());
  TRY(const uint64_t free, store.FreeBytes());
  if (free < snapshot.stored_bytes) return Error("the disk has no space for the snapshot");
  TRY(const auto writer, store.WriteSnapshot());
  peer::Frame frame;
  for (uint64_t received = 0; received < snapshot.pieces; received += frame.pieces_size()) {
    TRY(link.Receive(frame, kTimeout));
    for (const std::string& piece : frame.pieces()) TRY(writer->AddPiece(piece));
  }
  TRY(const SnapshotInfo written, writer->Finish());
  snapshot.generation = written.generation;
  const bool whole =
      written.pieces == snapshot.pieces && written.stored_bytes == snapshot.stored_bytes;
  Status adopted = whole ? adopt(snapshot) : Error("the snapshot is not what its head says");
  store.Discard(snapshot);
  return adopted;
}

}  // namespace holdfast
