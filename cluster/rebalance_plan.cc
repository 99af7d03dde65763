#include "cluster/rebalance_plan.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "base/result.h"

namespace holdfast {
namespace {

std::vector<size_t> KeptGroups(const Distribution& now) {
  std::vector<size_t> kept;
  for (size_t group = 0; group < now.drained.size(); ++group) {
    if (!now.drained[group]) kept.push_back(group);
  }
  INVARIANT(!kept.empty());
  return kept;
}

std::vector<size_t> CountSlots(const Distribution& now) {
  std::vector<size_t> counts(now.drained.size());
  for (const size_t owner : now.owners) ++counts[owner];
  return counts;
}

// The slots left over by the division stay with the groups that have most, which saves their move.
std::vector<size_t> Quotas(const Distribution& now, const std::vector<size_t>& counts) {
  std::vector<size_t> kept = KeptGroups(now);
  std::stable_sort(kept.begin(), kept.end(),
                   [&](size_t a, size_t b) { return counts[a] > counts[b]; });
  const size_t slots = now.owners.size();
  std::vector<size_t> quotas(counts.size());
  for (size_t rank = 0; rank < kept.size(); ++rank) {
    quotas[kept[rank]] = slots / kept.size() + (rank < slots % kept.size() ? 1 : 0);
  }
  return quotas;
}

// What a group should weigh, once each slot that is heavier than that has a group to itself.
double FairShare(std::vector<uint64_t> weights, size_t groups) {
  std::sort(weights.begin(), weights.end(), std::greater());
  uint64_t rest = std::accumulate(weights.begin(), weights.end(), uint64_t{0});
  for (const uint64_t weight : weights) {
    if (groups == 1 || weight <= rest / groups) break;
    rest -= weight;
    --groups;
  }
  return static_cast<double>(rest) / static_cast<double>(groups);
}

class LoadBalancer {
 public:
  LoadBalancer(const Distribution& now, const std::vector<uint64_t>& weights, double tolerance)
      : owners_(now.owners), kept_(KeptGroups(now)), loads_(now.drained.size()) {
    const double share = FairShare(weights, kept_.size());
    lowest_ = share * (1 - tolerance);
    highest_ = share * (1 + tolerance);
    for (size_t slot = 0; slot < owners_.size(); ++slot) {
      if (weights[slot] > 0) Put({weights[slot], slot}, owners_[slot]);
    }
  }

  void Empty(size_t group) {
    while (!loads_[group].slots.empty()) {
      SortGroups();
      Move(*loads_[group].slots.rbegin(), kept_.back());
    }
  }

  // Returns whether it moved a slot. Each move lowers the sum of the groups' squared weights, so
  // the moves come to an end.
  bool Improve() {
    SortGroups();
    const GroupLoad& lightest = loads_[kept_.back()];
    for (const size_t group : kept_) {
      if (loads_[group].Weight() <= highest_ && lightest.Weight() >= lowest_) break;
      if (const std::optional<Item> item = Choose(loads_[group], lightest)) {
        Move(*item, kept_.back());
        return true;
      }
    }
    return false;
  }

  const std::vector<size_t>& owners() const { return owners_; }

 private:
  using Item = std::pair<uint64_t, size_t>;  // A weight and its slot.

  struct GroupLoad {
    std::set<Item> slots;
    uint64_t total = 0;

    double Weight() const { return static_cast<double>(total); }
  };

  // The heaviest slot that takes neither group past its share, or else the lightest that helps.
  std::optional<Item> Choose(const GroupLoad& from, const GroupLoad& to) const {
    const uint64_t gap = from.total - to.total;
    if (from.slots.empty() || from.slots.begin()->first >= gap) return std::nullopt;
    const double room = std::max(0.0, std::min(from.Weight() - lowest_, highest_ - to.Weight()));
    const uint64_t limit = std::min(static_cast<uint64_t>(room), gap - 1);
    const auto past = from.slots.upper_bound({limit, SIZE_MAX});
    return past == from.slots.begin() ? *past : *std::prev(past);
  }

  // Heaviest first.
  void SortGroups() {
    std::sort(kept_.begin(), kept_.end(), [&](size_t a, size_t b) {
      return std::pair(loads_[a].total, a) > std::pair(loads_[b].total, b);
    });
  }

  void Put(Item item, size_t group) {
    loads_[group].slots.insert(item);
    loads_[group].total += item.first;
    owners_[item.second] = group;
  }

  void Move(Item item, size_t to) {
    GroupLoad& from = loads_[owners_[item.second]];
    from.slots.erase(item);
    from.total -= item.first;
    Put(item, to);
  }

  std::vector<size_t> owners_;
  std::vector<size_t> kept_;
  std::vector<GroupLoad> loads_;
  double lowest_ = 0;
  double highest_ = 0;
};

// Gives slots to the groups that are below their quota, in runs. They come from the drained groups
// and, with `from_all`, from every group that is above its quota.
std::vector<size_t> FillQuotas(const Distribution& now, bool from_all) {
  std::vector<size_t> counts = CountSlots(now);
  const std::vector<size_t> quotas = Quotas(now, counts);
  std::vector<size_t> owners = now.owners;
  const auto is_spare = [&](size_t slot) {
    const size_t owner = owners[slot];
    return counts[owner] > quotas[owner] && (from_all || now.drained[owner]);
  };
  const auto offer = [&](size_t slot, size_t taker) {
    if (!is_spare(slot) || counts[taker] >= quotas[taker]) return;
    --counts[std::exchange(owners[slot], taker)];
    ++counts[taker];
  };
  // Ranges grow at their ends first, so that shrinking a cluster undoes its growth.
  for (size_t slot = 1; slot < owners.size(); ++slot) offer(slot, owners[slot - 1]);
  for (size_t slot = owners.size(); slot-- > 1;) offer(slot - 1, owners[slot]);
  size_t taker = 0;
  for (size_t slot = owners.size(); slot-- > 0;) {
    while (is_spare(slot) && counts[taker] >= quotas[taker]) ++taker;
    offer(slot, taker);
  }
  return owners;
}

}  // namespace

std::vector<size_t> BalanceSlotCounts(const Distribution& now) {
  return FillQuotas(now, /*from_all=*/true);
}

std::vector<size_t> BalanceWeights(const Distribution& now, const std::vector<uint64_t>& weights,
                                   double tolerance) {
  INVARIANT(weights.size() == now.owners.size());
  LoadBalancer balancer(now, weights, tolerance);
  for (size_t group = 0; group < now.drained.size(); ++group) {
    if (now.drained[group]) balancer.Empty(group);
  }
  while (balancer.Improve()) {
  }
  return FillQuotas({balancer.owners(), now.drained}, /*from_all=*/false);
}

}  // namespace holdfast
