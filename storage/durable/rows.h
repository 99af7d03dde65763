// Entries and snapshot heads in their protobuf envelopes, on disk and on the wire. Any thread may
// call these.
#pragma once

#include "proto/stored.pb.h"
#include "storage/durable/log/frame.h"
#include "storage/durable/store.h"

namespace holdfast {

inline stored::Entry ToRow(const StoredEntry& entry) {
  stored::Entry row = RowWithoutPayload(entry);
  if (entry.payload) row.set_payload(*entry.payload);
  return row;
}

// Takes the payload out of `row`.
inline StoredEntry TakeRow(stored::Entry& row) {
  return {row.index(), row.term(), static_cast<uint8_t>(row.kind()),
          std::make_shared<const std::string>(std::move(*row.mutable_payload()))};
}

inline stored::Snapshot ToRow(const SnapshotInfo& snapshot) {
  stored::Snapshot row;
  row.set_generation(snapshot.generation);
  row.set_index(snapshot.index);
  row.set_term(snapshot.term);
  row.set_membership(snapshot.membership);
  row.set_pieces(snapshot.pieces);
  row.set_stored_bytes(snapshot.stored_bytes);
  row.set_raw_bytes(snapshot.raw_bytes);
  row.set_unix_s(snapshot.unix_s);
  return row;
}

inline SnapshotInfo FromRow(const stored::Snapshot& row) {
  return {row.generation(), row.index(),        row.term(),      row.membership(),
          row.pieces(),     row.stored_bytes(), row.raw_bytes(), row.unix_s()};
}

}  // namespace holdfast
