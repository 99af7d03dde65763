#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"
#include "node/features/sharing/record.h"

namespace holdfast {

// Decides which value each user and shared setting has on one node. The group's record goes before
// the node's files. An override goes before both, until the group changes that item again. It comes
// from an edit of the files, or from a command that the group has not stored. No I/O, and one
// thread at a time.
class Precedence {
 public:
  // `files` is what the node's files and flags say.
  explicit Precedence(SharedValues files = {});

  // At the start, takes what Memory gave in the run before, and so finds the edits. `same_lines`
  // has what the files' users would be under the other `acl-pubsub-default`: editing that edits no
  // user.
  Status Recall(std::string_view memory, int64_t now_ms, const SharedValues& same_lines = {});
  std::string Memory() const;

  const SharedRecord& record() const { return record_; }
  // Until Settle, a record that is older than the recalled one waits: the log has yet to catch up.
  void Adopt(SharedRecord record);
  // The node has caught up with its group, so whatever comes from now on is later than its edits.
  void Settle();
  bool settled() const { return settled_; }

  void Override(const SharedValues& values);
  // The overrides from commands.
  SharedValues Unshared() const;
  // The group may store them under this version, which is then no news to later ones.
  void Offered(uint64_t version) { offered_version_ = version; }
  bool has_unshared() const;
  // Counts the overrides from commands that the group's changes have replaced with other values.
  uint64_t overruled() const { return overruled_; }
  // The edits that the record disagrees with, under its versions.
  SharedItems DisputedEdits() const;
  bool IsEdited(std::string_view name) const;

  const SharedValues& files() const { return files_; }
  SharedValue InFiles(std::string_view name) const;
  // A command has written these to the files, or read them there. So they are no edits at the next
  // start, and nor are the values of this one, which a flag or a fresh copy of a file may bring
  // back.
  void NoteInFiles(const SharedValues& values);

  SharedItem Effective(std::string_view name) const;
  // The effective items that may have changed since the last call, or at first differ from the
  // files.
  SharedItems TakeChanges();

 private:
  struct Overriding {
    SharedItem item;  // Its version is the record's that it overrides.
    bool edit = false;
    // An edit also overrides what the group did before `item.made_ms` without this node's hearing.
    bool unsettled = false;
  };

  void SetRecord(SharedRecord record);
  void DropOverruled();

  SharedValues files_;
  std::string encoded_files_;
  std::string digest_of_users_;  // Those in the files.
  SharedValues noted_in_files_;
  SharedRecord record_;
  std::optional<SharedRecord> waiting_;
  std::map<std::string, Overriding, std::less<>> overrides_;
  uint64_t loaded_at_last_start_ = 0;  // The version of kLoadedUsersItem.
  uint64_t offered_version_ = 0;
  uint64_t overruled_ = 0;
  std::set<std::string> changed_;
  bool settled_ = false;
};

}  // namespace holdfast
