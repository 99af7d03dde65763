#include "node/features/hot_keys/sketch.h"

#include <algorithm>

namespace holdfast {

double Sketch::Count(uint64_t id, double weight) {
  constexpr size_t kBuckets = 1024;
  if (buckets_.empty()) buckets_.resize(kBuckets);
  Bucket& bucket = buckets_[id % kBuckets];
  const auto tag = static_cast<uint32_t>(id >> 32);
  const auto credit = static_cast<float>(weight);
  Counter* weakest = bucket.data();
  for (Counter& counter : bucket) {
    if (counter.tag == tag) {
      counter.credit += credit;
      return counter.total += weight;
    }
    if (counter.credit < weakest->credit) weakest = &counter;
  }
  const float toll = std::min(credit, weakest->credit);
  for (Counter& counter : bucket) counter.credit -= toll;
  if (toll == credit) return 0;
  *weakest = {tag, credit - toll, weight};
  return weight;
}

void Sketch::Add(const Key& key, double weight, bool write) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  const uint64_t id = key.hash + kOddMultiplier * static_cast<uint64_t>(key.db);
  const double total = Count(id, weight);
  if (total <= floor_) return;
  auto leader = std::ranges::find(leaders_, id, &Leader::id);
  if (leader == leaders_.end()) {
    if (leaders_.size() < kMaxLeaders) {
      leader = leaders_.emplace(leaders_.end());
    } else {
      leader = std::ranges::min_element(leaders_, {}, &Leader::total);
      floor_ = leader->total;
      if (total <= floor_) return;
    }
    *leader = {.key = NamedKey(key), .id = id};
  }
  leader->total = std::max(leader->total, total);
  leader->additions += 1;
  leader->writes += write ? 1 : 0;
}

void Sketch::Clear() {
  buckets_.clear();
  leaders_.clear();
  floor_ = 0;
}

void SortLeaders(std::vector<Sketch::Leader>& leaders) {
  std::ranges::sort(leaders, std::greater(), &Sketch::Leader::total);
}

}  // namespace holdfast
