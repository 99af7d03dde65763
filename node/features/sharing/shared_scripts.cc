#include "node/features/sharing/shared_scripts.h"

#include <algorithm>

#include "node/engine/shard_worker.h"
#include "node/engine/work.h"
#include "node/features/scripting/scripting.h"
#include "node/features/scripting/sha1.h"
#include "storage/keyspace/keyspace.h"
#include "storage/types/list.h"
#include "storage/types/make_object.h"

namespace holdfast {
namespace {

// The name is stored, and carries the version of this layout.
Key ScriptsKey() { return {kSystemDb, "{shared}:1:scripts"}; }

const List* FindScripts(Work& work) {
  const Key key = ScriptsKey();
  const Entry* entry = work.KeyspaceOf(key).FindStored(key);
  return entry == nullptr || entry->type() != List::kType
             ? nullptr
             : static_cast<const List*>(entry->object());
}

}  // namespace

void ScriptChanges::Encode(std::string& out) const {
  PutField(out, flushes);
  for (const std::string_view source : sources) PutField(out, source);
}

ScriptChanges ScriptChanges::Decode(FieldReader& in) {
  ScriptChanges changes{.flushes = in.Unsigned()};
  while (!in.empty()) changes.sources.emplace_back(in.Bytes());
  return changes;
}

bool SharedScripts::Loaded(std::string_view sha, std::string_view source) {
  const std::lock_guard lock(mutex_);
  if (stored_.contains(sha) && unshared_flushes_ == 0) return false;
  unshared_.emplace(sha, source);
  return true;
}

void SharedScripts::Flushed(bool others) {
  const std::lock_guard lock(mutex_);
  unshared_.clear();
  if (others || !stored_.empty()) ++unshared_flushes_;
}

ScriptChanges SharedScripts::unshared() const {
  const std::lock_guard lock(mutex_);
  ScriptChanges changes{.flushes = unshared_flushes_};
  for (const auto& [sha, source] : unshared_) changes.sources.push_back(source);
  return changes;
}

void SharedScripts::Shared(const ScriptChanges& changes) {
  const std::lock_guard lock(mutex_);
  unshared_flushes_ -= changes.flushes;
  if (unshared_flushes_ != 0) return;
  for (const std::string& source : changes.sources) unshared_.erase(Sha1Hex(source));
}

bool SharedScripts::AnyStored(Work& work) { return FindScripts(work) != nullptr; }

Status SharedScripts::Clear(Work& work) {
  TRY(work.MayWrite());
  const Key key = ScriptsKey();
  Keyspace& keyspace = work.KeyspaceOf(key);
  if (Entry* entry = keyspace.Find(key)) keyspace.Delete(key, *entry);
  return Ok();
}

Status SharedScripts::Store(Work& work, const ScriptChanges& changes) {
  TRY(changes.flushes != 0 ? Clear(work) : work.MayWrite());
  const Key key = ScriptsKey();
  Keyspace& keyspace = work.KeyspaceOf(key);
  Entry* entry = keyspace.Find(key);
  auto& list = static_cast<List&>(entry != nullptr ? keyspace.Edit(key, *entry)
                                                   : keyspace.Create(key, MakeObject(List::kType)));
  if (entry == nullptr) {
    const bool flush = changes.flushes != 0;
    list.Push(ListEnd::kBack, flush ? std::to_string(work.worker().random().Next()) : "");
  }
  {
    const std::lock_guard lock(mutex_);
    for (const std::string& source : changes.sources) {
      if (entry == nullptr || !stored_.contains(Sha1Hex(source))) list.Push(ListEnd::kBack, source);
    }
  }
  keyspace.EndEdits();
  Notice(work, false);
  return Ok();
}

void SharedScripts::Notice(Work& work, bool reloaded) {
  const List* list = FindScripts(work);
  const size_t size = list == nullptr ? 0 : list->size();
  const std::string_view stamp = size == 0 ? "" : list->At(0);
  const std::lock_guard lock(mutex_);
  const bool flushed = stamp != stamp_ || (size == 0 && elements_read_ != 0);
  if (flushed) {
    scripting_.FlushCaches();
    for (const auto& [sha, source] : unshared_) scripting_.Pin(work, source);
  }
  if (flushed || reloaded) {
    stamp_ = stamp;
    stored_.clear();
    elements_read_ = 0;
  }
  for (size_t at = std::max<size_t>(elements_read_, 1); at < size; ++at) {
    scripting_.Pin(work, list->At(at));
    stored_.insert(Sha1Hex(list->At(at)));
  }
  elements_read_ = size;
}

}  // namespace holdfast
