#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "storage/effects/journal.h"
#include "storage/effects/type.h"
#include "storage/types/parts/portion.h"

namespace holdfast {

class PageSet;

// A value that lives outside its key's allocation: a collection or a long string.
//
// Each mutator calls Record when, and only when, it changes something. Those operations are the
// log's effects, and they are what wakes WATCH and blocked clients. They must give the same result
// in another process: no hash order, addresses, clock or randomness.
//
// One thread at a time uses an object, but objects made by Share may be on different threads.
class Object {
 public:
  Object() = default;
  Object(const Object& /*other*/) {}
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;
  // Without the size of the class, which leaves out room().
  static void* operator new(size_t size) { return ::operator new(size); }
  static void operator delete(void* object) { ::operator delete(object); }

  virtual Type type() const = 0;
  // As OBJECT ENCODING prints it.
  virtual std::string_view encoding() const = 0;
  // The number of elements.
  virtual size_t size() const = 0;
  // Whether the key goes away with the command that left the object in this state.
  virtual bool Vanishes() const { return size() == 0; }
  // Heap bytes, itself included, by AllocatedSize. Constant time: every write asks twice.
  virtual size_t MemoryUsage() const = 0;

  // A copy that takes time in the number of segments, not of elements. The two share segments, and
  // a write to either copies only the segments that it touches.
  virtual std::unique_ptr<Object> Share() const = 0;
  // Frees some thousands of elements. Returns true when what is left is cheap to destroy. After the
  // first call the object is good for nothing else.
  virtual bool FreeSome() { return true; }
  // Moves what a portion of it has allocated in `pages` to new allocations. What it shares may
  // stay.
  virtual void Vacate(const PageSet& pages, Portion portion) = 0;

  // The bytes of its allocation beyond its class, where a small collection keeps its elements.
  size_t room() const { return room_; }
  // An edit may drive the elements out of that room. If so, this moves the value to a new object
  // with the room that it needs, and without a journal. Otherwise it returns null.
  virtual std::unique_ptr<Object> Repacked() { return nullptr; }
  // Starts to load what a command is likely to touch `step` pointers on, having read only what the
  // earlier steps loaded. Start with 0. Returns whether there is a further step.
  virtual bool PrefetchStep(int /*step*/) const { return false; }

  // Records operations that rebuild this value in a new object: some tens of kilobytes of them,
  // from `cursor` on. Start with 0. Returns the next cursor, or 0 at the end. The object does not
  // change in between. It records at least one operation in all.
  virtual uint64_t Serialize(uint64_t cursor, Journal& out) const = 0;
  // Repeats one recorded operation, reading its fields from `in`. False if it makes no sense here.
  [[nodiscard]] virtual bool Apply(uint8_t op, FieldReader& in) = 0;

  // For parts that expire by themselves, such as hash fields: a time that is no later than the
  // first such expiry. Constant time.
  virtual int64_t NextPartExpiry() const { return kNever; }
  // Removes the parts that expire at or before `now_ms`, at most `limit` of them, and returns how
  // many. If that is under the limit, NextPartExpiry() is after `now_ms`.
  virtual size_t ExpireParts(int64_t /*now_ms*/, size_t /*limit*/) { return 0; }

  // The keyspace sets a journal for as long as it grants write access.
  void set_journal(Journal* journal) { journal_ = reinterpret_cast<uintptr_t>(journal); }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  Journal* journal() const { return reinterpret_cast<Journal*>(uintptr_t{journal_}); }

 protected:
  template <typename Op, typename... Fields>
  void Record(Op op, const Fields&... fields) {
    if (journal_ != 0) journal()->Record(op, fields...);
  }
  // Under 32 KB.
  void set_room(uint16_t room) { room_ = room; }
  // A bit that is kept for the derived class, which so stays smaller. A copy starts without it.
  bool flag() const { return flag_ != 0; }
  void set_flag(bool flag) { flag_ = flag; }

 private:
  uintptr_t journal_ : 48 = 0;
  uintptr_t room_ : 15 = 0;
  uintptr_t flag_ : 1 = 0;
};

}  // namespace holdfast
