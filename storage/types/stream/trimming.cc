#include "storage/types/stream/trimming.h"

#include <string>
#include <vector>

namespace holdfast {
namespace {

bool IsNeeded(const Stream& stream, StreamId id) {
  for (const auto& [name, group] : stream.groups()) {
    if (id > group->position().last_delivered || group->pending().Find(id) != nullptr) return true;
  }
  return false;
}

void DropReferences(Stream& stream, StreamId id) {
  std::vector<std::string> holders;
  for (const auto& [name, group] : stream.groups()) {
    if (group->pending().Find(id) != nullptr) holders.push_back(name);
  }
  for (const std::string& name : holders) stream.Acknowledge(name, id);
}

// Whether the rule wants the entry `id` gone, from a stream that then has `length` entries.
bool Wants(const TrimRule& rule, StreamId id, size_t length) {
  return rule.max_length ? length > *rule.max_length : id < *rule.min_id;
}

void TrimPrefix(Stream& stream, const TrimRule& rule, EntryLog::Extent block) {
  std::optional<StreamId> last;
  size_t length = stream.size();
  stream.entries().VisitRising(block.first, block.last, [&](const StreamEntry& entry) {
    if (!Wants(rule, entry.id, length--)) return false;
    last = entry.id;
    return true;
  });
  if (last) stream.Trim(block.first, *last);
}

void TrimOneByOne(Stream& stream, const TrimRule& rule, EntryLog::Extent block) {
  std::vector<StreamId> ids;
  stream.entries().VisitRising(block.first, block.last, [&](const StreamEntry& entry) {
    return ids.push_back(entry.id), true;
  });
  for (const StreamId id : ids) {
    if (!Wants(rule, id, stream.size())) return;
    if (ReleaseReferences(stream, id, rule.references)) stream.Trim(id, id);
  }
}

// Nothing after this can be trimmed under the policy.
StreamId Horizon(const Stream& stream, ReferencePolicy policy) {
  StreamId horizon = StreamId::Max();
  if (policy != ReferencePolicy::kSpare) return horizon;
  for (const auto& [name, group] : stream.groups()) {
    horizon = std::min(horizon, group->position().last_delivered);
  }
  return horizon;
}

}  // namespace

bool ReleaseReferences(Stream& stream, StreamId id, ReferencePolicy policy) {
  if (policy == ReferencePolicy::kDrop) DropReferences(stream, id);
  return policy != ReferencePolicy::kSpare || !IsNeeded(stream, id);
}

size_t TrimOldest(Stream& stream, const TrimRule& rule) {
  const size_t before = stream.size();
  const StreamId horizon = Horizon(stream, rule.references);
  for (std::optional<StreamId> from = StreamId(); from;) {
    const auto block = stream.entries().BlockFrom(*from);
    if (!block || block->first > horizon || !Wants(rule, block->first, stream.size())) break;
    if (rule.limit != 0 && before - stream.size() + block->size > rule.limit) break;
    const bool whole = Wants(rule, block->last, stream.size() - block->size + 1);
    if (rule.references != ReferencePolicy::kKeep) {
      TrimOneByOne(stream, rule, *block);
    } else if (whole) {
      stream.Trim(block->first, block->last);
    } else if (!rule.whole_blocks) {
      TrimPrefix(stream, rule, *block);
    }
    from = whole ? block->first.Next() : std::nullopt;
  }
  return before - stream.size();
}

}  // namespace holdfast
