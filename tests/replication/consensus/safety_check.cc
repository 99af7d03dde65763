#include <algorithm>

#include "tests/replication/consensus/world.h"

namespace holdfast::consensus {

void SafetyCheck::Require(bool holds, const char* otherwise) {
  if (!holds && violation_.empty()) violation_ = otherwise;
}

void SafetyCheck::Wrote(const SimulatedNode& node, const Write& write) {
  Index index = write.first_index;
  for (const Entry& entry : write.entries) {
    const uint64_t digest = node.written.DigestAt(index);
    const auto known = digests_.try_emplace({index++, entry.term}, digest).first;
    Require(known->second == digest, "two logs differ before an entry that they share");
  }
}

void SafetyCheck::Sent(const Message& message) {
  const auto* reply = std::get_if<VoteReply>(&message.body);
  const auto* request = std::get_if<VoteRequest>(&message.body);
  const bool for_other = reply != nullptr && reply->granted && !reply->pre_vote;
  if (!for_other && (request == nullptr || request->pre_vote)) return;
  const NodeId choice = for_other ? message.to : message.from;
  const auto known = votes_.try_emplace({message.term, message.from}, choice).first;
  Require(known->second == choice, "a node voted twice in one term");
}

void SafetyCheck::Leads(const SimulatedNode& node) {
  const Term term = node.core->term();
  const auto [known, is_new] = leaders_.try_emplace(term, node.options.id);
  Require(known->second == node.options.id, "two leaders in one term");
  if (!is_new) return;
  if (node.readiness >= Readiness::kBusy) ++unready_leaders_;
  for (Index index = 1; index <= committed_.size(); ++index) {
    const Committed& entry = committed_[index - 1];
    Require(entry.in_term > term || node.written.Holds(index, entry.digest),
            "a leader lacks a committed entry");
  }
  for (const auto& [position, digest] : acknowledged_) {
    Require(position.second > term || node.written.Holds(position.first, digest) ||
                excused_.contains(digest),
            "a leader lacks an acknowledged entry");
  }
}

void SafetyCheck::Acknowledges(const SimulatedNode& node) {
  const Core& core = *node.core;
  for (Index index = core.commit_index() + 1; index <= core.majority_written(); ++index) {
    Require(core.log().TermAt(index) == core.term(),
            "an entry of an earlier term was acknowledged by a count of its copies");
    const uint64_t digest = node.written.DigestAt(index);
    acknowledged_.try_emplace({index, core.term()}, digest);
    Require(index > committed_.size() || committed_[index - 1].digest == digest ||
                excused_.contains(digest),
            "an entry was acknowledged after another had committed in its place");
  }
}

void SafetyCheck::Applied(const SimulatedNode& node, Index index,
                          const std::vector<SimulatedNode>& all) {
  const uint64_t digest = node.written.DigestAt(index);
  if (index <= committed_.size()) {
    Require(committed_[index - 1].digest == digest, "two nodes applied different entries");
    return;
  }
  Require(index == committed_.size() + 1, "a snapshot holds entries that never committed");
  committed_.push_back({digest, node.core->term()});
  for (auto at = acknowledged_.lower_bound({index, 0});
       at != acknowledged_.end() && at->first.first == index; ++at) {
    Require(at->second == digest || excused_.contains(at->second),
            "an acknowledged entry was replaced");
  }

  const auto holds = [&](const SimulatedDisk& disk) { return disk.Holds(index, digest); };
  // The leader may have begun a change of members since it counted.
  const auto has_majority = [&](const Configuration& configuration) {
    size_t copies = 0;
    for (const SimulatedNode& other : all) {
      const bool stored = holds(other.synced) || std::ranges::any_of(other.before_damage, holds);
      if (configuration.IsVoter(other.options.id) && stored) ++copies;
    }
    return copies >= configuration.Majority();
  };
  const LogOutline& log = node.core->log();
  Require(!node.core->leading() || log.TermAt(node.core->commit_index()) == node.core->term(),
          "an entry of an earlier term committed by a count of its copies");
  const Index changed = log.configuration_index();
  Require(has_majority(log.configuration()) ||
              (changed > log.base().index &&
               has_majority(log.PrefixThrough(changed - 1).configuration)),
          "an entry committed without a majority");
}

void SafetyCheck::TakesPart(const SimulatedNode& node) {
  const Core& core = *node.core;
  Require(!core.rolled_back() && !core.contradicted(), "a node withdrew from its group");
  Require(!core.damaged() || !(core.leading() || core.campaigning()), "a damaged node stood");
}

// With one leader in a term, this also means that no two leases overlap.
void SafetyCheck::HoldsLease(const SimulatedNode& node) {
  Require(leaders_.rbegin()->first == node.lease_term, "a lease outlived the next election");
}

}  // namespace holdfast::consensus
