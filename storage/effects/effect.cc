#include "storage/effects/effect.h"

#include <algorithm>

#include "storage/result.h"
#include "storage/types/type.h"

namespace holdfast {
namespace {

constexpr size_t kMaxHeaderBytes = 3 + 2 * kMaxVarintBytes;

uint64_t StoredDb(int db) { return static_cast<uint16_t>(db - kLowestDb); }

// "Never" is the commonest expiry, so it takes one byte.
uint64_t StoredExpiry(int64_t expiry) {
  return expiry == kNever ? 0 : static_cast<uint64_t>(std::max<int64_t>(expiry, 1));
}

void PutHeader(std::string& out, EffectKind kind, const Key& key) {
  char header[kMaxHeaderBytes];
  header[0] = static_cast<char>(kind);
  const uint16_t slot = key.slot();
  std::memcpy(header + 1, &slot, sizeof slot);
  const char* end = PutVarint(PutVarint(header + 3, StoredDb(key.db)), key.name.size());
  out.append(header, end - header);
  out.append(key.name);
}

// An effect whose payload is one number, and then bytes to its end.
void PutNumberAndBytes(std::string& out, EffectKind kind, const Key& key, uint64_t number,
                       std::string_view bytes) {
  PutHeader(out, kind, key);
  char front[sizeof(uint32_t) + kMaxVarintBytes];
  const size_t front_size = PutVarint(front + sizeof(uint32_t), number) - front;
  const size_t size = front_size - sizeof(uint32_t) + bytes.size();
  INVARIANT(size <= UINT32_MAX);
  std::memcpy(front, &size, sizeof(uint32_t));
  out.append(front, front_size);
  out.append(bytes);
}

Key NoKey(int db) { return {db, {}, 0}; }

}  // namespace

bool ReadEffect(FieldReader& in, Effect& effect) {
  effect.kind = in.Fixed<EffectKind>();
  effect.slot = in.Fixed<uint16_t>();
  effect.db = ReadDb(in);
  effect.key = in.Bytes();
  effect.payload = in.Take(in.Fixed<uint32_t>());
  return in.ok() && effect.slot < kSlotCount && effect.kind >= EffectKind::kSetString &&
         effect.kind <= EffectKind::kSwap;
}

int64_t ReadExpiry(FieldReader& payload) {
  const uint64_t stored = payload.Unsigned();
  return stored == 0 || stored > kNever ? kNever : static_cast<int64_t>(stored);
}

int ReadDb(FieldReader& payload) {
  const uint64_t stored = payload.Unsigned();
  return static_cast<int16_t>(stored <= UINT16_MAX ? stored : INT16_MAX) + kLowestDb;
}

Key ReadDestination(FieldReader& payload) {
  const int db = ReadDb(payload);
  const auto slot = static_cast<uint16_t>(payload.Unsigned() % kSlotCount);
  return {db, payload.Bytes(), slot};
}

size_t BeginEffect(std::string& out, EffectKind kind, const Key& key) {
  PutHeader(out, kind, key);
  out.append(sizeof(uint32_t), '\0');
  return out.size();
}

void EndEffect(std::string& out, size_t payload_at) {
  const size_t size = out.size() - payload_at;
  INVARIANT(size <= UINT32_MAX);
  std::memcpy(out.data() + payload_at - sizeof(uint32_t), &size, sizeof(uint32_t));
}

void PutSetString(std::string& out, const Key& key, std::string_view value, int64_t expiry) {
  PutNumberAndBytes(out, EffectKind::kSetString, key, StoredExpiry(expiry), value);
}

void PutPatchString(std::string& out, const Key& key, size_t offset, std::string_view bytes) {
  PutNumberAndBytes(out, EffectKind::kPatchString, key, offset, bytes);
}

void PutDelete(std::string& out, const Key& key) { BeginEffect(out, EffectKind::kDelete, key); }

void PutSetExpiry(std::string& out, const Key& key, int64_t expiry) {
  PutNumberAndBytes(out, EffectKind::kSetExpiry, key, StoredExpiry(expiry), {});
}

void PutTransfer(std::string& out, EffectKind kind, const Key& from, const Key& to) {
  const size_t payload_at = BeginEffect(out, kind, from);
  PutField(out, StoredDb(to.db));
  PutField(out, uint64_t{to.slot()});
  PutField(out, to.name);
  EndEffect(out, payload_at);
}

void PutFlush(std::string& out, int db) { BeginEffect(out, EffectKind::kFlush, NoKey(db)); }

void PutFlushAll(std::string& out) { BeginEffect(out, EffectKind::kFlushAll, NoKey(0)); }

void PutSwap(std::string& out, int a, int b) {
  PutNumberAndBytes(out, EffectKind::kSwap, NoKey(a), StoredDb(b), {});
}

}  // namespace holdfast
