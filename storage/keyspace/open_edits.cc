#include "storage/keyspace/open_edits.h"

#include <utility>

#include "storage/effects/journal.h"

namespace holdfast {

struct alignas(64) OpenEdits::Edit {
  std::string name;
  std::optional<Journal> journal;
  Object* object = nullptr;  // Null once closed.
  size_t bytes_before = 0;
  int64_t part_expiry_before = kNever;
  bool created = false;
};

OpenEdits::OpenEdits(DatabaseSet& databases) : databases_(databases) {}

OpenEdits::~OpenEdits() = default;

void OpenEdits::Open(const Key& key, Object& object, std::string* log, bool created) {
  if (size_ == edits_.size()) edits_.push_back(std::make_unique<Edit>());
  Edit& edit = *edits_[size_++];
  edit.name = key.name;
  Key kept = key;
  kept.name = edit.name;
  object.set_journal(&edit.journal.emplace(log, kept, object.type()));
  edit.object = &object;
  edit.bytes_before = object.MemoryUsage();
  edit.part_expiry_before = object.NextPartExpiry();
  edit.created = created;
}

void OpenEdits::Close(Edit& edit) {
  Object& object = *std::exchange(edit.object, nullptr);
  object.set_journal(nullptr);
  const Key& key = edit.journal->key();
  databases_.CountGrowth(databases_.Open(key.db), key, object.MemoryUsage() - edit.bytes_before);
}

void OpenEdits::CloseFor(const Object* object) {
  for (size_t i = 0; i < size_; ++i) {
    Edit& edit = *edits_[i];
    if (edit.object != nullptr && edit.object == object) Close(edit);
  }
}

std::optional<OpenEdits::Outcome> OpenEdits::CloseLast() {
  Edit& edit = *edits_[size_ - 1];
  Object* object = edit.object;
  if (object == nullptr) return std::nullopt;
  const Key& key = edit.journal->key();
  if (std::unique_ptr<Object> moved = object->Repacked()) {
    edit.object = object = databases_.Find(key)->ReplaceObject(std::move(moved));
  }
  if (object->NextPartExpiry() != edit.part_expiry_before) {
    Entry* entry = databases_.Find(key);
    databases_.Open(key.db).table.Replace(key.hash, entry, entry);
  }
  Close(edit);
  return Outcome{key, *object, edit.created, edit.journal->changed()};
}

void OpenEdits::PopLast() {
  constexpr size_t kKeptNameBytes = 1024;
  Edit& edit = *edits_[--size_];
  if (edit.name.capacity() > kKeptNameBytes) std::string().swap(edit.name);
}

}  // namespace holdfast
