#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cluster/move/message.h"
#include "cluster/move/record.h"

namespace holdfast::moves {

// A primary's data and network, as the core of slot moves uses them.
//
// Calls that take a Record, and Import and Purge, are writes. Each changes memory at once, and
// joins the group's log in order. With a Record it is all or nothing. Once the node has lost its
// role, calls do nothing, and no write that it has skipped is ever reported as committed.
class Host {
 public:
  struct Claim {
    GroupId group = 0;
    uint64_t epoch = 0;
  };
  struct Extent {
    uint64_t keys = 0;
    uint64_t memory = 0;
    uint64_t epoch = 0;  // Above that of each of the slots.
    uint64_t source_epoch = 0;
    std::string functions = {};
  };
  struct Portion {
    std::string bytes;
    uint64_t keys_copied = 0;  // Since the export began, like the next.
    uint64_t bytes_copied = 0;
    bool copied = false;  // What follows are only changes.
  };

  virtual ~Host() = default;

  virtual void Send(GroupId to, Message message) = 0;
  virtual void Store(const Record& record) = 0;
  virtual GroupId Self() = 0;
  // The slots that the group's log gives it.
  virtual SlotSet Owned() = 0;
  // The newest committed claim to a slot that the node has heard of, from any group.
  virtual Claim ClaimTo(uint16_t slot) = 0;

  // As the source.

  // False once the group has been removed from the cluster.
  virtual bool IsMember(GroupId group) = 0;
  virtual Extent Measure(const SlotSet& slots) = 0;
  virtual void BeginExport(const SlotSet& slots) = 0;
  // Copies for a moment, up to about `copy_bytes`, and takes what the stream has gained.
  virtual Result<Portion> ReadExport(size_t copy_bytes) = 0;
  // Until EndExport or GiveUp nothing changes the slots, so the next ReadExport ends the stream.
  virtual void Freeze() = 0;
  virtual void EndExport() = 0;
  // Also ends the export.
  virtual void GiveUp(const Record& record) = 0;

  // As the target. An import ends when a Record without it is written.

  // The error says why the node cannot take this offer, besides its other imports.
  virtual Status BeginImport(const Record& record, GroupId source, const Message& offer) = 0;
  virtual Status Import(GroupId source, std::string_view bytes) = 0;
  // False once a flush has destroyed some of what was imported.
  virtual bool Intact(GroupId source) = 0;
  // Writes the record only if the import is intact, and keeps it so from then on.
  virtual bool Seal(const Record& record, GroupId source) = 0;
  virtual void TakeOver(const Record& record, const Incoming& import) = 0;

  // Deletes keys of the slots for a moment. Until it returns true, it is called with the same ones.
  virtual bool Purge(const SlotSet& slots) = 0;
};

}  // namespace holdfast::moves
