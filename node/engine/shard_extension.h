#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace holdfast {

class Entry;
class Shard;
class Work;
struct Key;

using KeyChooser = std::function<bool(const Key&)>;

// What has become of many keys at once, whether or not they exist.
enum class KeysChange : uint8_t {
  kReplaced,  // A command has flushed or swapped their database.
  kThawed,    // Their slots were frozen for a move, and no longer are.
  kLost,      // Their slots have gone to another group.
};

// A feature's state in one shard. It is called by the Work that has the shard, and so needs no
// lock. Make it before any worker runs, and keep it until all have stopped.
class ShardExtension {
 public:
  explicit ShardExtension(Shard& shard);
  ShardExtension(const ShardExtension&) = delete;
  ShardExtension& operator=(const ShardExtension&) = delete;
  virtual ~ShardExtension() = default;

  // These three come only after HearKeys, and must not change the keyspace. The first also always
  // comes for the databases that clients cannot select.
  virtual void Changed(Work& /*work*/, const Key& /*key*/) {}
  // The key, or a part of it, has expired or been evicted. Nobody asked for that change.
  virtual void Lapsed(Work& /*work*/, const Key& /*key*/) {}
  // A command has deleted a key that did not exist, which changes nothing.
  virtual void DeletedMissing(Work& /*work*/, const Key& /*key*/) {}

  // Only after HearTurnEnds. `effects` is what the turn has logged.
  virtual void TurnEnds(Work& /*work*/, std::string_view /*effects*/) {}

  // These two are as in KeyObserver.
  virtual void Replacing(Work& /*work*/, int /*db*/, std::optional<int> /*swapped_with*/) {}
  virtual void Large(const Key& /*key*/, const Entry& /*entry*/) {}
  virtual void ChangedMany(Work& /*work*/, KeysChange /*change*/, const KeyChooser& /*chosen*/) {}
  // Before the first command of a term. Another primary may have led meanwhile.
  virtual void BeganLeading(Work& /*work*/) {}

  // Between commands, after Work::NoteReady: serves the waiters that it keeps in line itself.
  virtual void Serve(Work& /*work*/) {}
  // Some tens of microseconds of background work, at least ten times a second. Returns whether
  // there is more to do at once.
  virtual bool Step(Work& /*work*/) { return false; }
  // If it wants the next Step sooner than that.
  virtual std::optional<int64_t> MsUntilDue(const Work& /*work*/) const { return std::nullopt; }

 protected:
  Shard& shard() const { return shard_; }
  // Listen only while there is something to keep up to date: every write pays for it. Any thread
  // may call these, one at a time.
  void HearKeys(bool wanted);
  void HearTurnEnds(bool wanted);

 private:
  Shard& shard_;
  const uint32_t bit_;
};

}  // namespace holdfast
