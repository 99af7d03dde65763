#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/keyspace/database_set.h"

namespace holdfast {

// The objects that a command has write access to. While its edit is open, an object logs its own
// changes through a journal. Closing the edit counts what it has grown by. One thread at a time:
// the one that has the keyspace.
class OpenEdits {
 public:
  // What an edit has left. It is good until PopLast.
  struct Outcome {
    const Key& key;
    const Object& object;
    bool created;
    bool changed;
  };

  explicit OpenEdits(DatabaseSet& databases);
  OpenEdits(const OpenEdits&) = delete;
  OpenEdits& operator=(const OpenEdits&) = delete;
  ~OpenEdits();

  bool empty() const { return size_ == 0; }

  // `object` is the key's value, and has no open edit. With a null `log`, nothing is logged.
  void Open(const Key& key, Object& object, std::string* log, bool created);
  // Closes the edit of an entry that is about to be destroyed, if it has one.
  void CloseFor(const Entry& entry) {
    if (!empty()) CloseFor(entry.object());
  }
  // Closes the newest edit, which may move its object. Nothing if its entry has gone meanwhile.
  std::optional<Outcome> CloseLast();
  // Forgets the newest edit, which is closed.
  void PopLast();

 private:
  struct Edit;

  void CloseFor(const Object* object);
  void Close(Edit& edit);

  DatabaseSet& databases_;
  std::vector<std::unique_ptr<Edit>> edits_;  // The first `size_` are in use.
  size_t size_ = 0;
};

}  // namespace holdfast
