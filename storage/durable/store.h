#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "storage/disk.h"
#include "storage/durable/data_directory.h"
#include "storage/durable/log/entry.h"
#include "storage/durable/log/index.h"
#include "storage/durable/log/reach.h"
#include "storage/durable/log/writer.h"
#include "storage/durable/snapshot_files.h"
#include "storage/durable/snapshot_tables.h"

namespace holdfast {

struct RecoveredLog;

struct Identity {
  uint64_t node_id = 0;
  uint64_t group_id = 0;  // Zero until the node founds or joins a group.
  // On a read replica: the address that it copied its data from, and the disk that answered there.
  std::string followed;
  uint64_t followed_disk = 0;

  bool operator==(const Identity&) const = default;
};

struct StoredVote {
  uint64_t term = 0;
  uint64_t voted_for = 0;
};

// A node's log, its newest snapshot, and what it has promised. The log's records hold all but the
// snapshot's pieces, which are in RocksDB. Any thread may call it.
//
// Once a write or a sync has failed, all later ones fail too: the kernel may have dropped the
// pages, so that a second sync would succeed without storing them. Reads go on.
class Store {
 public:
  struct Contents {
    Identity identity;
    StoredVote vote;
    SnapshotInfo snapshot;
    uint64_t last_index = 0;  // The log holds every entry from the snapshot's index up to here.
    uint64_t commit_index = 0;
    // The log has lost entries that it had synced, but never its vote. Only a Change ends this.
    bool damaged = false;
    bool stopped_cleanly = false;  // Until it is opened for writing.
  };

  // What Open found to be missing.
  struct Damage {
    std::string what;
    // Nothing readable lies past it, and the vote is known. So a group can make up for it.
    bool only_the_end = true;
  };

  // Atomic, and applied in the order of its fields.
  struct Change {
    std::optional<Identity> identity;
    std::optional<StoredVote> vote;
    std::optional<SnapshotInfo> snapshot;
    bool clear_log = false;            // The log starts anew after `snapshot`.
    std::vector<StoredEntry> entries;  // Replace the log from the first one's index on.
    uint64_t commit_index = 0;
    std::optional<bool> damaged;
  };

  // Takes the directory and opens it for reading, which changes nothing that was in it. `seed` is
  // the randomness for a new one. A damaged log opens with what comes before the damage.
  static Result<std::unique_ptr<Store>> Open(Disk& disk, const std::string& dir, uint64_t seed);
  ~Store();

  // Recovers from what the files hold now, and clears away what a crash left, and whatever follows
  // damage. Fails while a reader or writer from before a failure lives.
  Status OpenForWriting();
  // Hands the change to the operating system. Changes reach the disk in order.
  Status Write(const Change& change);
  // The right to Append. It is refused, without a wait, while another thread writes or the next
  // Write would start a file.
  using Appending = std::unique_lock<std::mutex>;
  Appending TryAppending();
  // As Write, for a change that only has entries. It waits for no sync.
  Status Append(const Change& change, const Appending& appending);
  // Makes every Write that has returned durable. Writes may go on meanwhile.
  Status Sync();
  // For a log that has fallen idle. Adds how much is synced and committed, as the next write would.
  Status Seal(uint64_t commit_index);
  // Stores apart from the log how far it is synced, so that the loss of its end is not taken for a
  // torn tail. Writes and syncs go on meanwhile. A Sync does it itself if more than entries
  // changed.
  Status RecordReach();
  // Syncs, and records that the log ends here. Nothing may be written after it.
  Status Close();

  Contents contents() const;
  // Set if the contents were damaged at Open.
  const std::optional<Damage>& damage() const { return damage_; }
  // What the files hold besides the entries, from this one on.
  uint64_t PaddingFrom(uint64_t index) const;
  // Random, and the same for as long as the directory lives.
  uint64_t disk_id() const { return disk_id_; }
  const std::string& path() const { return directory_->path(); }
  // To the log, by this process.
  uint64_t bytes_written() const { return bytes_written_; }
  Result<uint64_t> FreeBytes() const { return disk_.FreeBytes(path()); }

  // From `first` to `last`, or fewer but at least one once their payloads reach `max_bytes`.
  Result<std::vector<StoredEntry>> Read(uint64_t first, uint64_t last, uint64_t max_bytes) const;
  Result<std::unique_ptr<PieceReader>> ReadSnapshot() const;
  // Keep the writer until its snapshot is adopted or discarded.
  Result<std::unique_ptr<PieceWriter>> WriteSnapshot();
  // Gives a finished snapshot to the next Sweep, unless it was adopted.
  void Discard(const SnapshotInfo& snapshot);
  // Deletes the snapshots that are not needed, and keeps the files of the entries before
  // `first_kept` as spares, for the log to write over.
  Status Sweep(uint64_t first_kept);
  // Deletes one spare. False if there was none.
  bool DropSpare();

 private:
  Store(Disk& disk, std::unique_ptr<DataDirectory> directory);

  struct Synced {
    Contents contents;
    LogOffset end;
  };

  Result<std::optional<Damage>> Recover(bool accept_damage);
  // These two need all the locks.
  Status ResumeLog();
  Status CutAtDamage(const RecoveredLog& log);
  // Needs open_mutex_.
  Status DropOtherSnapshots();
  // These need write_mutex_.
  Status PrepareFile(bool from_spare);
  Status WriteRecord(const Change& change, bool in_new_file);
  Status AppendRecord(const Change& change, bool in_new_file);
  Status DeleteSparesAndFilesBefore(uint64_t file);

  // Needs sync_mutex_.
  Status SyncLog();
  Status WriteReach(bool stopped);
  Status LeaveFileIfNeedless(uint64_t first_kept);
  Status MakeSpares(uint64_t first_kept);
  std::optional<uint64_t> TakeSpare();
  Result<std::shared_ptr<Tables>> Readable() const;
  Result<std::shared_ptr<Tables>> Writable();
  Status failure() const;
  Status NoteFailure(Status status);

  Disk& disk_;
  const std::unique_ptr<DataDirectory> directory_;
  const LogFolder log_;
  std::string salt_;
  uint64_t disk_id_ = 0;
  std::optional<Damage> damage_;
  std::atomic<uint64_t> bytes_written_ = 0;

  // They are taken in this order.
  std::mutex clear_mutex_;
  std::mutex write_mutex_;
  mutable std::mutex open_mutex_;  // Held while the database is being replaced.
  std::mutex sync_mutex_;
  std::mutex reach_mutex_;
  mutable std::mutex mutex_;  // Never held during a write.

  // Under write_mutex_.
  LogWriter writer_;
  std::unique_ptr<RecoveredLog> recovered_;  // Until the files may have changed.

  bool has_strays_ = false;  // Under clear_mutex_. Needless files that are no longer on any list.
  mutable SnapshotTables tables_;  // Under open_mutex_.

  ReachFiles reach_;  // Under reach_mutex_.

  // Under mutex_.
  Contents contents_;
  bool state_changed_ = false;  // Since the last sync.
  Synced synced_;
  LogOffset recorded_;
  LogIndex index_;
  std::vector<uint64_t> spares_;
  Status failure_ = Error("the store is open for reading only");
  uint64_t last_generation_ = 0;
  std::vector<uint64_t> needless_generations_;
};

}  // namespace holdfast
