#include "node/features/locks/holder.h"

#include "base/result.h"
#include "storage/effects/wire.h"

namespace holdfast {
namespace {

constexpr uint64_t kLayoutVersion = 1;

}  // namespace

LockReceipts LockReceipts::Decode(std::string_view bytes) {
  FieldReader in(bytes);
  INVARIANT(in.Unsigned() == kLayoutVersion);
  LockReceipts decoded;
  while (!in.empty()) {
    decoded.receipts_.push_back(
        {static_cast<Kind>(in.Unsigned()), std::string(in.Bytes()), in.Signed()});
  }
  INVARIANT(in.ok());
  return decoded;
}

std::string LockReceipts::Encode() const {
  std::string out;
  PutField(out, kLayoutVersion);
  for (const Receipt& receipt : receipts_) {
    PutField(out, static_cast<uint64_t>(receipt.kind));
    PutField(out, receipt.id);
    PutField(out, receipt.answer);
  }
  return out;
}

std::optional<int64_t> LockReceipts::Find(Kind kind, std::string_view id) const {
  for (const Receipt& receipt : receipts_) {
    if (receipt.kind == kind && receipt.id == id) return receipt.answer;
  }
  return std::nullopt;
}

void LockReceipts::Add(Kind kind, std::string_view id, int64_t answer, size_t keep) {
  if (id.empty()) return;
  receipts_.push_back({kind, std::string(id), answer});
  if (receipts_.size() > keep) {
    receipts_.erase(receipts_.begin(), receipts_.end() - static_cast<ptrdiff_t>(keep));
  }
}

Holder Holder::Decode(std::string_view bytes) {
  FieldReader in(bytes);
  INVARIANT(in.Unsigned() == kLayoutVersion);
  return {.token = in.Signed(),
          .holds = in.Signed(),
          .ttl_ms = in.Signed(),
          .shared = in.Unsigned() != 0,
          .receipts = LockReceipts::Decode(in.Rest())};
}

std::string Holder::Encode() const {
  std::string out;
  PutField(out, kLayoutVersion);
  PutField(out, token);
  PutField(out, holds);
  PutField(out, ttl_ms);
  PutField(out, uint64_t{shared});
  return out + receipts.Encode();
}

}  // namespace holdfast
