#include "tests/node/engine/simulation/history_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace holdfast::simulation {
namespace {

// For each request, the first execution of those that count, or null if it never ran. What a
// blocked request did is what it did when it was served.
using Outcomes = std::vector<const Execution*>;

bool Counts(const Execution& execution, const Outcomes& outcomes) {
  return execution.woken == outcomes[execution.request]->woken;
}

Result<Outcomes> FindOutcomes(const History& history) {
  Outcomes outcomes(history.requests.size());
  for (const Execution& execution : history.executions) {
    const Execution*& first = outcomes[execution.request];
    if (first == nullptr || (execution.woken && !first->woken)) first = &execution;
    if (execution.term != first->term || execution.epoch != first->epoch) {
      return Error(fmt::format("wrong entry: {} ran in epochs {} and {}",
                               Describe(history, execution.request), first->epoch,
                               execution.epoch));
    }
  }
  return outcomes;
}

Status CheckRefusals(const History& history, const Outcomes& outcomes) {
  for (size_t id = 0; id < history.requests.size(); ++id) {
    const ClientRequest& request = history.requests[id];
    if (request.answered == kNotYet) continue;
    const auto served_throughout = [&](const TermRecord& term) {
      return term.serving < request.sent && request.answered < term.deposed;
    };
    if (request.refused() == (outcomes[id] != nullptr)) {
      return Error(fmt::format("wrong refusal: {} {}", Describe(history, id),
                               request.refused() ? "ran" : "never ran"));
    }
    if (request.refused() && std::ranges::any_of(history.terms, served_throughout)) {
      return Error(fmt::format("wrong refusal: {} met a primary", Describe(history, id)));
    }
  }
  return Ok();
}

// Puts a term's requests in one order that agrees with each key's, with each connection's, and with
// real time. Where there is a choice, earlier epochs come first.
class SerialOrder {
 public:
  SerialOrder(const History& history, const Outcomes& outcomes, size_t term)
      : history_(history), outcomes_(outcomes), places_(outcomes.size()) {
    for (const Execution& execution : history.executions) {
      if (execution.term != term || !Counts(execution, outcomes)) continue;
      for (size_t key = 0; key < kKeys; ++key) {
        std::deque<size_t>& queue = by_key_[key];
        if (!execution.keys[key] || (!queue.empty() && queue.back() == execution.request)) continue;
        queue.push_back(execution.request);
        ++places_[execution.request];
      }
    }
    for (size_t id = 0; id < outcomes.size(); ++id) {
      if (places_[id] != 0) by_connection_[history.requests[id].connection].push_back(id);
    }
  }

  Result<std::vector<size_t>> Find() {
    std::vector<size_t> order;
    while (!by_connection_.empty()) {
      const std::optional<size_t> next = PickNext();
      if (!next) return NoOrder();
      order.push_back(*next);
      for (std::deque<size_t>& queue : by_key_) {
        if (!queue.empty() && queue.front() == *next) queue.pop_front();
      }
      const auto own = by_connection_.find(history_.requests[*next].connection);
      own->second.pop_front();
      if (own->second.empty()) by_connection_.erase(own);
    }
    return order;
  }

 private:
  std::optional<size_t> PickNext() const {
    Moment first_answer = kNotYet;
    for (const auto& [connection, queue] : by_connection_) {
      first_answer = std::min(first_answer, history_.requests[queue.front()].answered);
    }
    std::optional<size_t> next;
    for (const auto& [connection, queue] : by_connection_) {
      const size_t id = queue.front();
      if (history_.requests[id].sent > first_answer) continue;
      if (next && outcomes_[*next]->epoch <= outcomes_[id]->epoch) continue;
      const auto leads = [id](const std::deque<size_t>& of_key) {
        return !of_key.empty() && of_key.front() == id;
      };
      if (std::ranges::count_if(by_key_, leads) == places_[id]) next = id;
    }
    return next;
  }

  Status NoOrder() const {
    std::string stuck;
    for (const auto& [connection, queue] : by_connection_) {
      stuck += "\n  " + Describe(history_, queue.front());
    }
    return Error("not serialisable: none of these can come next:" + stuck);
  }

  const History& history_;
  const Outcomes& outcomes_;
  std::array<std::deque<size_t>, kKeys> by_key_;
  // How often each request is in those. If twice for one key, it never leads in that many.
  std::vector<int> places_;
  std::map<size_t, std::deque<size_t>> by_connection_;
};

Status CheckReply(const History& history, const TermRecord& term, size_t id,
                  const KeyModel::Outcome& outcome) {
  const ClientRequest& request = history.requests[id];
  if (request.answered == kNotYet) return Ok();
  if (request.reply != outcome.reply) {
    return Error(
        fmt::format("not serialisable: {} should get {}", Describe(history, id), outcome.reply));
  }
  const auto later =
      std::ranges::upper_bound(term.reports, request.answered, {}, &TermRecord::Report::when);
  const uint64_t reported = later == term.reports.begin() ? 0 : std::prev(later)->epoch;
  if (outcome.newest_epoch > reported) {
    return Error(fmt::format("early reply: {} saw epoch {}, and the log had reported {}",
                             Describe(history, id), outcome.newest_epoch, reported));
  }
  if (request.sent > term.deposed) {
    return Error(fmt::format("stale reply: {} came after the lease", Describe(history, id)));
  }
  return Ok();
}

Status CheckTerm(const History& history, const Outcomes& outcomes, size_t index) {
  const TermRecord& term = history.terms[index];
  TRY(const std::vector<size_t> order, SerialOrder(history, outcomes, index).Find());
  KeyModel model(term.first);
  auto entry = term.entries.begin();
  const auto check_entries_before = [&](uint64_t epoch) -> Status {
    for (; entry != term.entries.end() && entry->epoch < epoch; ++entry) {
      if (const auto difference = Difference(entry->after, model.contents())) {
        return Error(fmt::format("wrong entry: after epoch {}, {}", entry->epoch, *difference));
      }
    }
    return Ok();
  };

  uint64_t epoch = 0;
  for (const size_t id : order) {
    const ClientRequest& request = history.requests[id];
    if (outcomes[id]->epoch < epoch) {
      return Error(fmt::format("wrong entry: {} is in epoch {}, but follows work of epoch {}",
                               Describe(history, id), outcomes[id]->epoch, epoch));
    }
    epoch = outcomes[id]->epoch;
    TRY(check_entries_before(epoch));
    TRY(CheckReply(history, term, id, model.Run(request.commands, request.transaction, epoch)));
  }
  return check_entries_before(UINT64_MAX);
}

// The first entry from `first` to `last` that explains the reply, or the one after them.
size_t FirstThatExplains(const History& history, const ClientRequest& request, size_t first,
                         size_t last) {
  for (; first <= last; ++first) {
    const KeyModel::Outcome outcome =
        KeyModel(history.log[first]).Run(request.commands, request.transaction, 1);
    if (outcome.reply == request.reply && outcome.newest_epoch == 0) break;
  }
  return first;
}

// Each read shows the log as of one committed entry, and none goes back behind another.
Status CheckReplica(const History& history, const Outcomes& outcomes) {
  std::map<Moment, size_t> by_answer;
  for (size_t id = 0; id < outcomes.size(); ++id) {
    const Moment answered = history.requests[id].answered;
    if (answered != kNotYet && outcomes[id] != nullptr && !outcomes[id]->term) {
      by_answer[answered] = id;
    }
  }
  std::map<Moment, size_t> shown_by{{0, 0}};  // The newest entry that any reply had shown.
  std::vector<size_t> shown_to(history.connections);
  for (const auto& [answered, id] : by_answer) {
    const ClientRequest& request = history.requests[id];
    size_t& entry = shown_to[request.connection];
    entry = std::max(
        {entry, request.applied_when_sent, std::prev(shown_by.upper_bound(request.sent))->second});
    entry = FirstThatExplains(history, request, entry, request.committed_when_answered);
    if (entry > request.committed_when_answered) {
      return Error(fmt::format("wrong replica: {} is no read of a committed entry of its time",
                               Describe(history, id)));
    }
    // It need not have waited for those entries, if they leave its reply as it is.
    if (const size_t last = std::max(request.received_when_sent, request.committed_when_answered);
        FirstThatExplains(history, request, request.received_when_sent, last) > last) {
      return Error(fmt::format("stale replica: {} misses a write that had arrived before it",
                               Describe(history, id)));
    }
    shown_by.emplace(answered, std::max(entry, shown_by.rbegin()->second));
  }
  return Ok();
}

}  // namespace

Status CheckHistory(const History& history) {
  if (!history.violation.empty()) return Error(history.violation);
  TRY(const Outcomes outcomes, FindOutcomes(history));
  TRY(CheckRefusals(history, outcomes));
  TRY(CheckReplica(history, outcomes));
  for (size_t term = 0; term < history.terms.size(); ++term) {
    TRY(CheckTerm(history, outcomes, term));
  }
  for (const SnapshotRecord& snapshot : history.snapshots) {
    if (const auto difference = Difference(snapshot.found, snapshot.at_its_cut)) {
      return Error("wrong snapshot: " + *difference);
    }
  }
  return Ok();
}

std::string Describe(const History& history, size_t request) {
  constexpr size_t kShownBytes = 200;
  const ClientRequest& described = history.requests[request];
  std::string commands = described.transaction ? "MULTI " : "";
  for (const CommandWords& words : described.commands) commands += Show(words);
  const std::string answer =
      described.answered == kNotYet
          ? "no reply"
          : fmt::format("{} at {}", described.reply.substr(0, kShownBytes), described.answered);
  return fmt::format("request {} of connection {} ({} at {}; {})", request, described.connection,
                     commands.substr(0, kShownBytes), described.sent, answer);
}

}  // namespace holdfast::simulation
