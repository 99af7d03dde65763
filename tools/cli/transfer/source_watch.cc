#include "tools/cli/transfer/source_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "base/text/number.h"

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;
using Phase = ReplicaLink::State::Phase;

constexpr auto kInterval = 200ms;
constexpr auto kTimeout = 2s;
constexpr int kLongestChain = 8;
constexpr size_t kMaxNodes = 64;

std::vector<HostPort> NamesOf(const SourceNode& primary, const std::vector<SourceNode>& others) {
  std::vector<HostPort> names{primary.address};
  for (const SourceNode& node : others) {
    const bool follows = node.upstream && node.upstream_linked && node.history == primary.history;
    if (follows && std::ranges::count(primary.replicas, node.address) != 0)
      names.push_back(*node.upstream);
  }
  return names;
}

}  // namespace

SourceWatch::SourceWatch(Remote source, std::optional<Remote> sentinel, const SourceNode& first,
                         ReplicaLink& link)
    : source_(std::move(source)),
      sentinel_(std::move(sentinel)),
      link_(link),
      primary_(first.address),
      history_(first.history),
      agent_(first.clustered ? FailoverAgent::kCluster
             : sentinel_     ? FailoverAgent::kSentinel
                             : FailoverAgent::kUnknown),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

SourceSurvey SourceWatch::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

void SourceWatch::Heard(const SentinelHello& hello) {
  const std::lock_guard lock(mutex_);
  hello_ = hello;
}

void SourceWatch::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    SourceSurvey survey = Survey();
    if (survey.primary.ok() && survey.failure.ok()) Steer(*survey.primary);
    std::unique_lock lock(mutex_);
    latest_ = std::move(survey);
    if (!latest_.failure.ok()) return;
    stopping_.wait_for(lock, stop, kInterval, [] { return false; });
  }
}

// The others are asked after the primary. So if none has been promoted, its offset was the end of
// all writes.
SourceSurvey SourceWatch::Survey() {
  SourceSurvey survey{.began_at = Clock::now(), .primary = Climb()};
  if (survey.primary.ok()) FindAgent(*survey.primary);
  survey.agent = agent_;
  auto sentinels = std::async(std::launch::async, [&] { return CountSentinels(); });
  const std::vector<SourceNode> others = AskOthers(primary_);

  // A replica that was promoted by hand, beside a living primary, may just be someone's copy.
  const bool automatic = agent_ == FailoverAgent::kSentinel || agent_ == FailoverAgent::kCluster;
  const auto successor = std::ranges::find_if(others, [&](const SourceNode& node) {
    return node.is_primary && (node.previous_history == history_ ||
                               (!survey.primary.ok() && node.history == history_));
  });
  if (successor != others.end() && (automatic || !survey.primary.ok())) {
    if (automatic) deposed_.insert(history_);
    primary_ = successor->address;
    survey.primary = Climb();
    survey.doubt = "the source has just failed over";
  }
  if (!survey.primary.ok()) return survey;
  survey.names = NamesOf(*survey.primary, others);
  survey.writable = Writable(*survey.primary);
  if (agent_ == FailoverAgent::kCluster) CheckCluster(survey);
  if (survey.doubt.empty()) survey.doubt = Rivalry(*survey.primary, others);
  survey.sentinels = sentinels.get();
  return survey;
}

Result<SourceNode> SourceWatch::Climb() {
  HostPort address = primary_;
  for (int hops = 0; hops < kLongestChain; ++hops) {
    Result<SourceNode> node = AskSourceNode(source_.At(address));
    if (!node.ok() && hops != 0) {
      return Error(fmt::format("the source is a replica, and its primary does not answer: {}",
                               node.status().message()));
    }
    TRY(node.status());
    Learn(*node);
    if (node->is_primary) {
      primary_ = address;
      history_ = node->history;
      deposed_.erase(history_);
      return node;
    }
    if (!node->upstream) break;
    address = *node->upstream;
  }
  return Error("the source is a replica that leads to no primary");
}

std::vector<SourceNode> SourceWatch::AskOthers(const HostPort& except) {
  std::vector<std::future<Result<SourceNode>>> answers;
  for (const auto& [name, address] : nodes_) {
    if (address == except) continue;
    answers.push_back(std::async(std::launch::async, AskSourceNode, source_.At(address)));
  }
  std::vector<SourceNode> others;
  for (auto& answer : answers) {
    Result<SourceNode> node = answer.get();
    if (!node.ok()) continue;
    if (IsRelated(*node) && (node->is_primary || node->upstream_linked)) Learn(*node);
    others.push_back(*std::move(node));
  }
  return others;
}

void SourceWatch::Learn(const SourceNode& node) {
  histories_.insert(node.history);
  std::vector<HostPort> addresses = node.replicas;
  addresses.push_back(node.address);
  if (node.upstream) addresses.push_back(*node.upstream);
  for (const HostPort& address : addresses) {
    if (nodes_.size() < kMaxNodes) nodes_.emplace(FormatHostPort(address), address);
  }
}

bool SourceWatch::IsRelated(const SourceNode& node) const {
  return histories_.contains(node.history) || histories_.contains(node.previous_history);
}

// Each Sentinel subscribes to its channel. A user that may not ask about that has to wait for a
// hello, and that none came means something only if the source was not paused.
void SourceWatch::FindAgent(const SourceNode& primary) {
  if (agent_ == FailoverAgent::kCluster || agent_ == FailoverAgent::kSentinel) return;
  if (const std::lock_guard lock(mutex_); hello_) {
    agent_ = FailoverAgent::kSentinel;
    return;
  }
  if (!primary.has_subscribers) {
    agent_ = FailoverAgent::kNone;
    return;
  }
  const std::vector<std::string> request{"PUBSUB", "NUMSUB", std::string(kSentinelHelloChannel)};
  const Result<Value> counts = source_.At(primary.address).Call(request, kTimeout);
  if (counts.ok()) {
    const bool subscribed = counts->Field(kSentinelHelloChannel).integer != 0;
    agent_ = subscribed ? FailoverAgent::kSentinel : FailoverAgent::kNone;
  } else {
    agent_ = FailoverAgent::kUnknown;
  }
}

std::string SourceWatch::Rivalry(const SourceNode& primary,
                                 const std::vector<SourceNode>& others) const {
  for (const SourceNode& node : others) {
    // With the same history, it is the primary under another address.
    if (!node.is_primary || node.history == primary.history) continue;
    if (deposed_.contains(node.history)) continue;
    if (agent_ == FailoverAgent::kCluster && !IsRelated(node)) continue;
    return fmt::format("both {} and {} are primaries. Stop one, or make it the other's replica",
                       FormatHostPort(primary.address), FormatHostPort(node.address));
  }
  return "";
}

// A key that moves is deleted on one primary and made on another, and their imports could bring
// these two writes in either order.
void SourceWatch::CheckCluster(SourceSurvey& survey) {
  const Result<ClusterView> view = AskClusterView(source_.At(primary_));
  if (!view.ok()) {
    survey.doubt = view.status().message();
    return;
  }
  if (!slots_) slots_ = view->slots;
  if (view->moving_slots || view->slots != *slots_) {
    survey.failure = Error(
        "the source's cluster is moving slots, which would lose keys here. Once it has finished, "
        "empty the target and start all the imports again");
  }
  if (!view->whole) survey.doubt = "the source does not reach every primary of its cluster";
}

// The offset of a survey is read before this. So it is final only if the survey before found the
// same refusal.
std::string SourceWatch::Writable(const SourceNode& primary) {
  const Result<bool> refuses = RefusesWrites(source_.At(primary.address), primary);
  const std::string before =
      std::exchange(refusing_, refuses.ok() && *refuses ? primary.history : "");
  if (!refuses.ok()) {
    return fmt::format(
        "cannot see whether the source refuses writes ({}). Give its user +config|get",
        refuses.status().message());
  }
  if (*refuses && before == primary.history) return "";
  return "the source still takes writes, even if none comes now. Make it refuse them with "
         "`CONFIG SET min-replicas-to-write 1000`, and a min-replicas-max-lag above 0";
}

// The hellos do not tell of Sentinels that were out of reach before the import began, but each
// Sentinel remembers all the others.
Result<size_t> SourceWatch::CountSentinels() {
  std::unique_lock lock(mutex_);
  if (!hello_) return SourceSurvey().sentinels;
  const Remote sentinel =
      sentinel_.value_or(Remote{.address = hello_->sentinel, .tls = source_.tls});
  const std::vector<std::string> request{"SENTINEL", "MASTER", hello_->service};
  lock.unlock();
  const Result<Value> answer = sentinel.Call(request, kTimeout);
  const std::optional<int64_t> others =
      ParseInteger(answer.ok() ? answer->Field("num-other-sentinels").text : "");
  if (others >= 0) sentinel_count_ = *others + 1;
  if (sentinel_count_) return *sentinel_count_;
  return Error(fmt::format(
      "cannot learn how many Sentinels there are, so those that reach the source may be a "
      "minority. Start the import with `--sentinel redis://HOST:PORT`, and that Sentinel's "
      "password in "
      "HOLDFAST_SENTINEL_AUTH ({})",
      answer.ok() ? "its answer has no count" : answer.status().message()));
}

// A replica that sends the snapshot spares the primary that work. So the link leaves it only once
// the primary's backlog has the rest, or when nothing more comes.
void SourceWatch::Steer(const SourceNode& primary) {
  const ReplicaLink::State link = link_.state();
  if (std::exchange(link_offset_, link.offset) != link.offset) link_moved_at_ = Clock::now();
  if (link.phase == Phase::kAwaitingSnapshot) return;
  const bool nearing = link.phase == Phase::kStreaming && link.history == primary.history &&
                       link.offset + 1 < primary.backlog_start &&
                       Clock::now() - link_moved_at_ < kTimeout;
  if (!nearing) link_.MoveTo(primary.address);
}

}  // namespace holdfast::cli
