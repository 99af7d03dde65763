#include "node/features/sharing/group_exchange.h"

#include <fmt/core.h>

#include <future>

#include "base/address.h"
#include "node/features/cluster/bus/bus.h"
#include "node/features/cluster/cluster.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kAnswerTimeout = 4s;
constexpr int kMergeAttempts = 3;

}  // namespace

GroupExchange::GroupExchange(Cluster& cluster, SharedState& state, SharedLog& log)
    : cluster_(cluster), state_(state), log_(log) {
  cluster.bus().Serve(Topic::kShared,
                      [this](GroupId, std::string_view request) { return Answer(request); });
}

std::vector<GroupId> GroupExchange::OtherGroups() const {
  const Cluster::View view = cluster_.view();
  std::vector<GroupId> others;
  for (const GroupInfo* group : view->map.Members()) {
    if (group->id != view->self) others.push_back(group->id);
  }
  return others;
}

Status GroupExchange::Spread(const SharedItems& items) {
  return ExchangeWith(OtherGroups(), items);
}

void GroupExchange::Compare(bool leading) {
  if (!leading) return compared_.clear();
  std::vector<GroupId> groups = OtherGroups();
  const bool with_all = std::exchange(compared_, groups) != groups || !all_take_part_;
  if (!with_all && !groups.empty()) {
    groups.front() = groups[RandomId() % groups.size()];
    groups.resize(1);
  }
  static_cast<void>(ExchangeWith(groups, {}));
}

Status GroupExchange::ExchangeWith(const std::vector<GroupId>& groups, const SharedItems& items) {
  std::string request;
  const auto digest = [](const Precedence& now) { return now.record().Digest(); };
  PutField(request, std::string_view(state_.With(digest)));
  EncodeItems(request, items);
  std::vector<std::future<Result<std::string>>> answers;
  for (const GroupId group : groups) {
    answers.push_back(std::async(std::launch::async, [&, group] {
      return cluster_.bus().Ask(group, Topic::kShared, request, kAnswerTimeout);
    }));
  }
  Status outcome;
  bool all_answered = true;
  for (size_t at = 0; at < groups.size(); ++at) {
    const Result<std::string> answer = answers[at].get();
    all_answered = all_answered && answer.ok();
    // A group of an earlier release takes its own commands, as it always did.
    if (answer.status().code() == ErrorCode::kUnknownRequest) continue;
    FieldReader in(answer.ok() ? std::string_view(*answer) : "");
    const SharedItems theirs = DecodeItems(in);
    const Status taken = in.ok() ? Take(theirs) : answer.status();
    if (taken.ok()) continue;
    outcome =
        Error(fmt::format("TRYAGAIN This group has the change, but group {} has not confirmed it, "
                          "and gets it once it can be reached: {}",
                          IdText(groups[at]), taken.message()));
  }
  if (all_answered && groups == OtherGroups()) all_take_part_ = true;
  return outcome;
}

Status GroupExchange::Take(const SharedItems& items) {
  for (int attempt = 0; attempt < kMergeAttempts; ++attempt) {
    const SharedRecord record = state_.record();
    const SharedItems news = record.NewsIn(items);
    if (news.empty()) return Ok();
    TRY(log_.Store(news, record.serial));
  }
  return state_.record().NewsIn(items).empty() ? Ok() : Error("other changes keep coming between");
}

// The answer has all of this group's items, unless the caller's are the same.
Result<std::string> GroupExchange::Answer(std::string_view request) {
  FieldReader in(request);
  const std::string_view digest = in.Bytes();
  const SharedItems items = DecodeItems(in);
  if (!in.ok()) return Error("the request is malformed");
  TRY(Take(items));
  std::string answer;
  state_.With([&](const Precedence& now) {
    const SharedRecord& record = now.record();
    record.Digest() == digest ? EncodeItems(answer, {}) : EncodeItems(answer, record.items);
  });
  return answer;
}

}  // namespace holdfast
