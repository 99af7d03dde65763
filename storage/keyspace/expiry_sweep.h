#pragma once

#include <cstdint>

#include "storage/keyspace/database_set.h"

namespace holdfast {

// Goes over a keyspace in short steps, and finds what has expired although nobody has asked for it.
// It passes over frozen slots. One thread at a time: the one that has the keyspace.
class ExpirySweep {
 public:
  // The write path, which removes what the sweep finds.
  class Remover {
   public:
    virtual void Expire(const Key& key, Entry& entry) = 0;
    // Returns how many parts it removed, at most `limit`. The key may be gone afterwards.
    virtual size_t ExpireParts(const Key& key, Entry& entry, size_t limit) = 0;

   protected:
    ~Remover() = default;
  };

  ExpirySweep(DatabaseSet& databases, Remover& remover)
      : databases_(databases), remover_(remover) {}

  // False once it has been over every key since it last said so.
  bool Step(int64_t now_ms);

 private:
  DatabaseSet& databases_;
  Remover& remover_;
  size_t database_ = 0;  // An index into those in use.
  uint64_t cursor_ = 0;
};

}  // namespace holdfast
