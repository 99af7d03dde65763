#include "node/features/sorted_sets/scored_members.h"

#include <algorithm>
#include <cmath>

namespace holdfast {

Status AddMembers(Call& call, std::span<const ScoredMember> members, const AddOptions& options) {
  TRY(ZSet* const zset, options.only_existing ? call.Write<ZSet>(1) : call.WriteOrCreate<ZSet>(1));
  if (zset == nullptr) return options.increment ? call.ReplyNull() : call.ReplyInteger(0);
  size_t added = 0;
  size_t changed = 0;
  std::optional<double> last_score;
  for (auto [member, score] : members) {
    const std::optional<double> old = zset->Score(member);
    if (old ? options.only_new : options.only_existing) continue;
    if (old) {
      if (options.increment) score += *old;
      if (std::isnan(score)) return Error("ERR resulting score is not a number (NaN)");
      if ((options.only_greater && score <= *old) || (options.only_less && score >= *old)) continue;
    }
    const size_t size = std::max(zset->size() + (old ? 0 : 1), members.size());
    const bool small = !zset->indexed() && ZSet::IsSmall(size, member.size());
    zset->Update(member, old, AsStored(score, small));
    added += old ? 0 : 1;
    changed += old == score ? 0 : 1;
    last_score = score;
  }
  if (changed > 0) call.Notify(kZSetEvents, options.increment ? "zincr" : "zadd", 1);
  if (!options.increment) return call.ReplyInteger(options.count_changed ? changed : added);
  return last_score ? call.ReplyDouble(*last_score) : call.ReplyNull();
}

// They mostly come in a few sorted runs, which suits a merge sort.
void SortMembers(std::span<ScoredMember> members) {
  if (!std::is_sorted(members.begin(), members.end())) {
    std::stable_sort(members.begin(), members.end());
  }
}

Status StoreMembers(Call& call, size_t key, std::span<ScoredMember> members,
                    std::string_view event) {
  if (!members.empty()) {
    const bool small = ZSet::IsSmall(members);
    for (ScoredMember& each : members) each.score = AsStored(each.score, small);
    SortMembers(members);
    call.Store(key, ZSet::Of(members));
    call.Notify(kZSetEvents, event, key);
  } else if (call.Delete(key)) {
    call.Notify(kGenericEvents, "del", key);
  }
  return call.ReplyInteger(members.size());
}

}  // namespace holdfast
