#include "node/features/usage_hints/hint_batch.h"

#include <algorithm>
#include <array>
#include <utility>

#include "storage/effects/wire.h"
#include "storage/keyspace/entry.h"
#include "storage/keyspace/usage.h"

namespace holdfast {
namespace {

using enum EvictionPolicy;

constexpr char kRecency = 'R';
constexpr char kFrequency = 'F';
constexpr size_t kFullBytes = size_t{64} << 10;
// Shared beginnings let a small batch stand for many bytes of names.
constexpr size_t kFullNameBytes = size_t{512} << 10;
constexpr size_t kMaxReadNameBytes = size_t{4} << 20;

bool IsVolatile(EvictionPolicy policy) { return policy == kVolatileLru || policy == kVolatileLfu; }

Status Malformed() { return Error("usage hints are malformed, or from a newer release"); }

}  // namespace

bool RanksByUse(EvictionPolicy policy) {
  return policy == kAllKeysLru || policy == kAllKeysLfu || IsVolatile(policy);
}

void HintWriter::Add(EvictionPolicy policy, const Usage& usage, int db, const Entry& entry) {
  const std::string_view name = entry.key();
  if (name.size() > kMaxNameBytes || (IsVolatile(policy) && entry.expiry() == kNever)) return;
  const char kind = usage.counts() ? kFrequency : kRecency;
  // What it had under another policy is of no more use.
  if (!bytes_.starts_with(kind)) {
    *this = {};
    bytes_ += kind;
  }
  const bool new_db = std::exchange(db_, db) != db;
  const size_t shared = std::ranges::mismatch(name, last_name_).in1 - name.begin();
  // One append for all the numbers, since each costs as much as the rest of a hint.
  char numbers[4 * kMaxVarintBytes];
  char* end = PutVarint(numbers, 2 * uint64_t{usage.Coldness(entry.usage())} + (new_db ? 1 : 0));
  if (new_db) end = PutVarint(end, static_cast<uint32_t>(db));
  end = PutVarint(PutVarint(end, shared), name.size() - shared);
  bytes_.append(numbers, end - numbers).append(name.substr(shared));
  last_name_ = name;
  name_bytes_ += name.size();
}

bool HintWriter::full() const {
  return bytes_.size() >= kFullBytes || name_bytes_ >= kFullNameBytes;
}

std::string HintWriter::Take() { return std::exchange(*this, {}).bytes_; }

Result<bool> ReadHints(std::string_view batch, const HintVisitor& visit) {
  FieldReader in(batch);
  const char kind = in.Fixed<char>();
  if (kind != kRecency && kind != kFrequency) return Malformed();
  std::array<char, HintWriter::kMaxNameBytes> name{};
  size_t size = 0;
  uint64_t db = 0;
  for (size_t name_bytes = 0; !in.empty(); name_bytes += size) {
    const uint64_t head = in.Unsigned();
    if (head % 2 != 0) db = in.Unsigned();
    const uint64_t shared = in.Unsigned();
    const std::string_view rest = in.Bytes();
    if (!in.ok() || head > UINT32_MAX || db > UINT32_MAX || shared > size ||
        shared + rest.size() > name.size() || name_bytes > kMaxReadNameBytes) {
      return Malformed();
    }
    size = shared + rest.copy(name.data() + shared, rest.size());
    visit(static_cast<int>(db), {name.data(), size}, static_cast<uint32_t>(head / 2));
  }
  return kind == kFrequency;
}

void PutBatch(std::string& out, std::string_view batch, int64_t age_ms) {
  PutField(out, static_cast<uint64_t>(age_ms));
  PutField(out, batch);
}

Status ForEachBatch(std::string_view batches,
                    const std::function<Status(std::string_view, int64_t)>& visit) {
  for (FieldReader in(batches); !in.empty();) {
    const uint64_t age_ms = in.Unsigned();
    const std::string_view batch = in.Bytes();
    if (!in.ok() || age_ms > INT32_MAX) return Malformed();
    TRY(visit(batch, static_cast<int64_t>(age_ms)));
  }
  return Ok();
}

}  // namespace holdfast
