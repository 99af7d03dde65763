#pragma once

#include <gtest/gtest.h>

#include <string>

#include "storage/effects/effect.h"
#include "storage/types/parts/object.h"
#include "tests/storage/types/everywhere.h"

namespace holdfast {

// Takes an object's operations, and repeats them on another.
class Tape {
 public:
  explicit Tape(Type type) : journal_(&bytes_, Key(0, "key"), type) {}

  Journal& journal() { return journal_; }
  size_t size() const { return bytes_.size(); }

  void PlayOn(Object& object) const {
    for (FieldReader effects(bytes_); !effects.empty();) {
      Effect effect{};
      ASSERT_TRUE(ReadEffect(effects, effect));
      for (FieldReader in(effect.payload.substr(1)); !in.empty();) {
        ASSERT_TRUE(object.Apply(in.Fixed<uint8_t>(), in));
      }
    }
  }

 private:
  std::string bytes_;
  Journal journal_;
};

// At some steps of a test, moves a portion of the object to new allocations.
inline void VacateNowAndThen(Object& object, int step) {
  constexpr int kEvery = 40;
  constexpr size_t kPortions = 3;
  if (step % kEvery != 0) return;
  const size_t memory = object.MemoryUsage();
  object.Vacate(Everywhere(), Portion::Nth(step / kEvery % kPortions, kPortions));
  EXPECT_EQ(object.MemoryUsage(), memory);
}

template <typename T>
T Rebuilt(const T& object) {
  Tape tape(T::kType);
  for (uint64_t cursor = 0; (cursor = object.Serialize(cursor, tape.journal())) != 0;) {
  }
  EXPECT_TRUE(tape.journal().changed());
  T rebuilt;
  tape.PlayOn(rebuilt);
  return rebuilt;
}

}  // namespace holdfast
