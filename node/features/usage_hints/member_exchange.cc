// A request is kMark, what is asked, and a body. An answer is empty if it is a refusal.
//
// - Trade: the primary's process and next batch, as last heard, and the replica's batches. The
//   answer is the process, the first and the next batch's number, whether more follow, and batches.
// - Knowledge: no body. The answer is one byte.
// - Copy: nothing, or the place from the last answer. The answer is the next place, which is empty
//   at the end, and batches. A member that is not complete gives only a copy "as it is".
#include "node/features/usage_hints/member_exchange.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "node/config/live_settings.h"
#include "node/features/group_handle.h"
#include "node/features/usage_hints/hint_batch.h"
#include "node/features/usage_hints/key_pass.h"
#include "node/features/usage_hints/merge.h"
#include "node/features/usage_hints/restorer.h"
#include "node/features/usage_hints/saver.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kTradeInterval = 100ms;
constexpr auto kUntilNotified = 1h;
constexpr auto kAnswerTimeout = 2s;
constexpr int64_t kCopyBytesPerSecond = 16'000'000;
constexpr auto kShortestCopyRest = 1ms;
// A new primary cannot say what a replica has missed of the one before.
constexpr int64_t kLongestSilenceMs = 10'000;
// A replica that cannot keep up must not make its primary go over all keys all the time.
constexpr int64_t kCopyAgainAfterMs = 60'000;
// For a member that is still loading its data or its files.
constexpr int64_t kLongestWaitForSourceMs = 60'000;

bool TakesPart(const MemberStatus& member) {
  return !member.self && !member.read_replica && member.reachable &&
         IsPastFirstRelease(member.revision);
}

Status Malformed() { return Error("the message is malformed"); }

}  // namespace

MemberExchange::MemberExchange(Engine& engine, GroupHandle& group, const UsageRestorer& restorer,
                               UsageSaver& saver, HintTraffic& traffic)
    : engine_(engine),
      group_(group),
      restorer_(restorer),
      saver_(saver),
      traffic_(traffic),
      process_(RandomId()) {}

void MemberExchange::Start() {
  worker_.Start("usage-exchange", 0s, [this] { worker_.Sleep(Round()); });
}

void MemberExchange::NotePolicyChanged() {
  policy_changed_ = true;
  Notify();
}

bool MemberExchange::ready() const {
  return restorer_.done() && RanksByUse(engine_.settings().Get()->maxmemory_policy);
}

bool MemberExchange::complete() const { return ready() && complete_load_ == restorer_.load(); }

MemberExchange::Knowledge MemberExchange::knowledge() const {
  if (complete()) return Knowledge::kComplete;
  const bool dated = restorer_.found_hints() || dated_load_ == restorer_.load();
  return dated ? Knowledge::kDated : Knowledge::kNone;
}

void MemberExchange::LetMembersCatchUp() const {
  constexpr auto kLongEnough = 2 * kTradeInterval;
  if (backlog_.AddedWithin(kLongEnough.count())) std::this_thread::sleep_for(kLongEnough);
}

std::string MemberExchange::Answer(std::string_view request) {
  FieldReader in(request.substr(1));
  const auto asked = in.Fixed<Asked>();
  Result<std::string> answer = std::string();
  if (asked == Asked::kTrade && ready()) answer = AnswerTrade(in);
  if (asked == Asked::kKnowledge && ready()) answer = std::string{static_cast<char>(knowledge())};
  if (asked == Asked::kCopy && complete()) answer = AnswerCopy(in);
  if (asked == Asked::kCopyAsItIs && ready()) answer = AnswerCopy(in);
  if (!answer.ok()) return {};
  traffic_.received += request.size();
  traffic_.sent += answer->size();
  return *std::move(answer);
}

Result<std::string> MemberExchange::AnswerTrade(FieldReader& in) {
  const uint64_t process = in.Unsigned();
  const uint64_t next = in.Unsigned();
  if (!in.ok()) return Malformed();
  TRY(ForEachBatch(in.Rest(), [this](std::string_view batch, int64_t age_ms) {
    return MergeHints(engine_, batch, age_ms, Merge::kRaiseAndReport);
  }));
  const HintBacklog::Portion portion = backlog_.From(process == process_ ? next : 0);
  std::string answer;
  for (const uint64_t number : {process_, portion.first, portion.end, uint64_t{portion.more}}) {
    PutField(answer, number);
  }
  return answer + portion.batches;
}

Result<std::string> MemberExchange::AnswerCopy(FieldReader& in) {
  KeyPass pass(engine_);
  if (!in.empty()) {
    if (in.Unsigned() != process_) return Error("the copy began with another process");
    pass.Decode(in);
    if (!in.ok()) return Malformed();
  }
  const KeyPass::Collected collected = pass.Collect(KeyPass::Choice::kAll);
  std::string place;
  if (!pass.done()) {
    PutField(place, process_);
    pass.Encode(place);
  }
  std::string answer;
  PutField(answer, std::string_view(place));
  for (const std::string& batch : collected.batches) PutBatch(answer, batch, 0);
  return answer;
}

MemberExchange::Rest MemberExchange::Round() {
  if (policy_changed_.exchange(false)) {
    copy_.reset();
    // Whatever a primary has counted by then is the best that there is.
    complete_load_ = engine_.leading() ? restorer_.load() : 0;
  }
  if (!ready()) return kUntilNotified;
  const GroupStatus status = group_->status();
  if (status.role == Role::kPrimary) return Lead(status);
  waiting_since_ms_.reset();
  for (const MemberStatus& member : status.members) {
    if (TakesPart(member) && member.address == status.primary) return Follow(member.address);
  }
  return kUntilNotified;
}

// A member that is elected before it is complete copies from the one that knows most. If it knows
// nothing, it waits for those that cannot say yet: once it is complete, they copy from it.
MemberExchange::Rest MemberExchange::Lead(const GroupStatus& status) {
  primary_process_ = 0;
  in_step_ms_ = INT64_MAX;
  missed_hints_ = false;
  if (complete()) return kUntilNotified;
  const Address* source = nullptr;
  Knowledge best = knowledge();
  bool all_answered = true;
  for (const MemberStatus& member : status.members) {
    if (TakesPart(member) && copy_ && member.address == copy_->source) source = &member.address;
  }
  const bool resumes = source != nullptr;
  for (const MemberStatus& member : status.members) {
    if (resumes || !TakesPart(member)) continue;
    const Result<std::string> answer = Ask(member.address, Asked::kKnowledge, {});
    all_answered = all_answered && answer.ok();
    if (!answer.ok() || static_cast<Knowledge>(answer->front()) <= best) continue;
    best = static_cast<Knowledge>(answer->front());
    source = &member.address;
  }
  if (source != nullptr) {
    if (const Result<Rest> rest = CopySome(*source, Asked::kCopyAsItIs); rest.ok()) return *rest;
  }
  if (source != nullptr || (best == Knowledge::kNone && !all_answered)) {
    waiting_since_ms_ = waiting_since_ms_.value_or(MonotonicMs());
    if (MonotonicMs() - *waiting_since_ms_ < kLongestWaitForSourceMs) return kTradeInterval;
  }
  complete_load_ = restorer_.load();
  return kUntilNotified;
}

MemberExchange::Rest MemberExchange::Follow(const Address& primary) {
  const Result<Rest> after_trade = Trade(primary);
  if (!after_trade.ok()) return 2 * kTradeInterval;
  if (missed_hints_ && MonotonicMs() - copied_ms_ > kCopyAgainAfterMs && complete()) {
    dated_load_ = complete_load_.load();
    complete_load_ = 0;
  }
  if (complete()) return *after_trade;
  const Result<Rest> after_copy = CopySome(primary, Asked::kCopy);
  return after_copy.ok() ? *after_copy : *after_trade;
}

Result<MemberExchange::Rest> MemberExchange::Trade(const Address& primary) {
  const HintBacklog::Portion given = backlog_.From(next_to_give_);
  std::string request;
  PutField(request, primary_process_);
  PutField(request, next_to_take_);
  TRY(const std::string answer, Ask(primary, Asked::kTrade, request + given.batches));
  next_to_give_ = given.end;

  FieldReader in(answer);
  const uint64_t process = in.Unsigned();
  const uint64_t first = in.Unsigned();
  const uint64_t end = in.Unsigned();
  const bool more = in.Unsigned() != 0;
  if (!in.ok()) return Malformed();
  const int64_t now_ms = MonotonicMs();
  missed_hints_ |= process == primary_process_ ? first != next_to_take_
                                               : now_ms - in_step_ms_ > kLongestSilenceMs;
  primary_process_ = process;
  next_to_take_ = end;
  in_step_ms_ = now_ms;
  TRY(ForEachBatch(in.Rest(), [this](std::string_view batch, int64_t age_ms) {
    TRY(MergeHints(engine_, batch, age_ms, Merge::kReplace));
    saver_.Record(batch, age_ms);
    return Ok();
  }));
  return Rest(more || given.more ? 0ms : kTradeInterval);
}

Result<MemberExchange::Rest> MemberExchange::CopySome(const Address& source, Asked asked) {
  const Rest began = BootTime();
  // After an error it starts again.
  Copy copy = std::exchange(copy_, std::nullopt).value_or(Copy{source, 0});
  if (copy.source != source || copy.load != restorer_.load()) {
    copy = {source, restorer_.load()};
    missed_hints_ = false;
  }
  TRY(const std::string answer, Ask(source, asked, copy.place));
  FieldReader in(answer);
  copy.place = in.Bytes();
  if (!in.ok()) return Malformed();
  TRY(ForEachBatch(in.Rest(), [this](std::string_view batch, int64_t age_ms) {
    return MergeHints(engine_, batch, age_ms, Merge::kReplace);
  }));
  if (copy.place.empty()) {
    complete_load_ = copy.load;
    copied_ms_ = MonotonicMs();
    saver_.NoteOutdated();
  } else {
    copy_ = std::move(copy);
  }
  const Rest share = Rest(1s) * static_cast<int64_t>(answer.size()) / kCopyBytesPerSecond;
  return std::max<Rest>(began + share - BootTime(), kShortestCopyRest);
}

Result<std::string> MemberExchange::Ask(const Address& member, Asked asked, std::string_view body) {
  const std::string request = std::string{kMark, static_cast<char>(asked)}.append(body);
  TRY(std::string answer, group_->CallMember(member, request, kAnswerTimeout).answer);
  traffic_.sent += request.size();
  traffic_.received += answer.size();
  if (answer.empty()) return Error("it has no hints to give");
  return answer;
}

}  // namespace holdfast
