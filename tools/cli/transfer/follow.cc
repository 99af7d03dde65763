#include "tools/cli/transfer/follow.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/text/printable.h"
#include "tools/cli/table.h"
#include "tools/cli/transfer/cutover_steps.h"
#include "tools/cli/transfer/source_watch.h"
#include "tools/cli/transfer/write_reader.h"

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Phase = ReplicaLink::State::Phase;

constexpr auto kTick = 250ms;
// The source counts as idle once it has made no write for this long.
constexpr auto kQuiet = 2s;
// How long a stop waits for writes that are still on their way, and then for doubts to clear.
constexpr auto kLastWait = 10s;
// Every Sentinel says hello twice within this time.
constexpr auto kHelloWindow = 5s;

constexpr size_t kLongestDoubt = 500;

constexpr const char* kUnknownAgent =
    "a Sentinel may be watching the source. With +pubsub|numsub for its user, that is known at "
    "once";

// Keeps signals from ending the process, on the threads that start later too.
class Signals {
 public:
  explicit Signals(std::initializer_list<int> numbers) {
    sigemptyset(&signals_);
    for (const int number : numbers) sigaddset(&signals_, number);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  // Whether one has ever come.
  bool Came() {
    const timespec no_wait{};
    came_ = came_ || sigtimedwait(&signals_, nullptr, &no_wait) > 0;
    return came_;
  }
  // The next one ends the process.
  void Release() { pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr); }

 private:
  sigset_t signals_{};
  bool came_ = false;
};

class Follower {
 public:
  Follower(const Remote& source, const SourceNode& first, Importer& importer,
           const FollowOptions& options)
      : importer_(importer),
        until_safe_(options.until_safe),
        writers_stopped_(options.writers_stopped),
        spool_(std::filesystem::temp_directory_path()),
        link_(source, spool_),
        watch_(source, options.sentinel, first, link_),
        primary_(first.address) {}

  Status Run() {
    while (!stop_.Came()) {
      if (until_safe_ && safe_) return Ok();
      TRY(Step());
      if (Clock::now() >= report_at_) TRY(Report());
    }
    stop_.Release();
    line_.Clear();
    return Conclude();
  }

 private:
  // Does about a tick's work, or waits for some.
  Status Step() {
    TRY(link_.state().failure);
    spool_.AwaitMore(kTick / 5);
    if (std::optional<Spool::Snapshot> snapshot = spool_.TakeSnapshot()) {
      return Load(*std::move(snapshot));
    }
    if (!writes_) return Ok();
    const Clock::time_point until = Clock::now() + kTick;
    while (writes_->in_transaction() || Clock::now() < until) {
      const Result<std::optional<Args>> words = writes_->Next();
      if (!words.ok())
        return Error(fmt::format("the source's stream: {}", words.status().message()));
      if (!*words) break;
      TRY(importer_.Write(writes_->db(), **words, writes_->in_transaction()));
    }
    Target& target = importer_.target();
    if (writes_->in_transaction()) return target.Pump(SIZE_MAX);
    TRY(target.Drain());
    TRY(target.Pump());
    applied_ = writes_->whole_offset();
    link_.Acknowledge(applied_);
    if (std::exchange(changes_, target.changes()) != target.changes()) changed_at_ = Clock::now();
    return Ok();
  }

  Status Load(Spool::Snapshot snapshot) {
    SetSafe(false);
    Say(fmt::format("Received {} snapshot of {}.", writes_ ? "a new" : "the source's",
                    SizeText(snapshot.file->size())));
    importer_.WhileReading([this, records = 0U]() mutable {
      return ++records % 1024 == 0 && stop_.Came() ? Error("stopped before the snapshot had loaded")
                                                   : Ok();
    });
    Dump dump(std::move(snapshot.file));
    TRY(importer_.Check(dump));
    TRY(importer_.Load(dump));
    writes_.emplace(spool_, snapshot.offset, dump.stream_db());
    writes_->OnPublish([this](std::string_view channel, std::string_view message) {
      if (channel == kSentinelHelloChannel) Hear(message);
    });
    snapshot_ = snapshot.number;
    applied_ = snapshot.offset;
    changed_at_ = Clock::now();
    fmt::print("{}", importer_.Summary());
    Say("Following the source's writes.");
    return Ok();
  }

  void Hear(std::string_view message) {
    const std::optional<SentinelHello> hello = SentinelHello::Parse(message);
    if (!hello) return;
    sentinels_.Hear(*hello, Clock::now());
    watch_.Heard(*hello);
  }

  // Whether the target has all that the primary had at that survey.
  bool Reached(const SourceSurvey& survey) const {
    const ReplicaLink::State link = link_.state();
    return survey.primary.ok() && link.phase == Phase::kStreaming && link.snapshots == snapshot_ &&
           link.address == survey.primary->address && link.history == survey.primary->history &&
           applied_ >= survey.primary->offset;
  }

  // Takes the newest survey, and tells what has changed.
  Status Look() {
    if (SourceSurvey survey = watch_.latest(); survey.began_at != survey_.began_at) {
      earlier_ = std::exchange(survey_, std::move(survey));
    }
    TRY(survey_.failure);
    if (survey_.primary.ok()) {
      const SourceNode& primary = *survey_.primary;
      if (std::exchange(primary_, primary.address) != primary.address) {
        Say(fmt::format("The source's primary is now {}.", FormatHostPort(primary_)));
      }
      sentinels_.SetPrimary(survey_.names, primary.history);
    }
    const uint64_t resumptions = link_.state().resumptions;
    if (std::exchange(resumptions_, resumptions) != resumptions) {
      Say("The link to the source broke, and has resumed where it was.");
    }
    return Ok();
  }

  // Why writes might go to another node than the one that is followed, now or soon; or empty.
  std::string Doubt() {
    if (!survey_.primary.ok()) return std::string(survey_.primary.status().message());
    if (!survey_.doubt.empty()) return survey_.doubt;
    const Clock::time_point lately = Clock::now() - kHelloWindow;
    if (survey_.agent == FailoverAgent::kSentinel) {
      if (!survey_.sentinels.ok()) return std::string(survey_.sentinels.status().message());
      const size_t count = *survey_.sentinels;
      return sentinels_.Confirm(lately, count) ? "" : sentinels_.Doubt(lately, count);
    }
    if (survey_.agent != FailoverAgent::kUnknown || free_of_sentinels_) return "";
    // A Sentinel would have said hello by now, unless a pause held it.
    if (!Reached(survey_) && !Reached(earlier_)) return kUnknownAgent;
    if (!unheard_since_) unheard_since_ = Clock::now();
    if (survey_.began_at < *unheard_since_ + kHelloWindow) return kUnknownAgent;
    free_of_sentinels_ =
        !survey_.primary->has_blocked_clients || changed_at_ > *unheard_since_ + kHelloWindow;
    return free_of_sentinels_ ? "" : kUnknownAgent;
  }

  // Why more writes may come to the primary, or empty. That it is idle shows nothing.
  std::string Writable() {
    if (survey_.writable.empty() || writers_stopped_ || vouched_.Came()) return "";
    return fmt::format("{}. If you have stopped every writer instead, say so with `kill -USR1 {}`",
                       survey_.writable, getpid());
  }

  // It is safe once all has been well for a whole survey, and a round of hellos, that began after
  // the source had become idle. Keys may expire all the while, so the newest survey may be ahead.
  bool IsSafe(const std::string& doubt) {
    const Clock::time_point now = Clock::now();
    const bool stalled = now - std::exchange(judged_at_, now) > kQuiet;
    if (!doubt.empty() || !Writable().empty() || !(Reached(survey_) || Reached(earlier_)) ||
        (stalled && !safe_)) {
      unsettled_at_ = now;
    }
    const Clock::time_point since = std::max(unsettled_at_, changed_at_ + kQuiet);
    if (survey_.began_at <= since || !(safe_ || Reached(survey_))) return false;
    return survey_.agent != FailoverAgent::kSentinel ||
           sentinels_.Confirm(since, *survey_.sentinels);
  }

  void SetSafe(bool safe) {
    if (std::exchange(safe_, safe) == safe) return;
    Say(safe ? "Safe to cut over: the source is the primary and takes no writes, and the target "
               "has all of its writes. End this import before clients use the target."
             : "It is no longer safe. Do not cut over yet.");
  }

  Status Report() {
    report_at_ = Clock::now() + kTick;
    TRY(Look());
    const std::string doubt = Doubt();
    if (writes_) Advise(doubt.empty() ? Writable() : doubt);
    const bool safe = IsSafe(doubt);
    if (safe && !safe_) TRY(importer_.target().CheckGroups());
    SetSafe(safe);
    const ReplicaLink::State link = link_.state();
    if (link.phase == Phase::kDown) {
      Show("No link to the source: " + link.why_down);
    } else if (link.phase == Phase::kAwaitingSnapshot) {
      Show(fmt::format("Receiving a snapshot: {} so far", SizeText(link.snapshot_bytes)));
    } else if (!survey_.primary.ok()) {
      Show("Lag unknown");
    } else {
      const uint64_t end = survey_.primary->offset;
      Show(fmt::format("Lag: {}; {}", SizeText(end - std::min(applied_, end)),
                       safe_                ? "safe to cut over"
                       : !Reached(earlier_) ? "catching up"
                       : doubt.empty()      ? "keeping up. Stop the source's writes to cut over"
                                            : "keeping up, but do not cut over yet"));
    }
    return Ok();
  }

  // Gives the steps whenever they have changed, and a doubt once it has lasted.
  void Advise(const std::string& doubt) {
    if (survey_.primary.ok() && (survey_.agent != FailoverAgent::kUnknown || free_of_sentinels_)) {
      const std::string steps = CutoverSteps(*survey_.primary, survey_.agent);
      if (std::exchange(steps_, steps) != steps) Say(steps);
    }
    if (std::exchange(doubt_, doubt) != doubt) tell_doubt_at_ = Clock::now() + kQuiet + 2 * kTick;
    if (doubt.empty() || Clock::now() < tell_doubt_at_) return;
    tell_doubt_at_ = Clock::time_point::max();
    Say(fmt::format("Do not cut over yet: {}.", Printable(doubt, kLongestDoubt)));
  }

  // After a stop, it has to become safe anew, with no write in between.
  Status Conclude() {
    Status incomplete = Error("stopped before the target had every write");
    if (!writes_) return incomplete;
    const Clock::time_point stopped_at = unsettled_at_ = Clock::now();
    safe_ = false;
    std::optional<SourceSurvey> last;
    std::optional<uint64_t> last_changes;
    for (Clock::time_point progress_at = stopped_at; Clock::now() - progress_at < kLastWait;) {
      const uint64_t before = applied_;
      TRY(Step());
      TRY(Look());
      if (survey_.began_at <= stopped_at) continue;
      if (!survey_.primary.ok()) break;
      if (!last || last->primary->history != survey_.primary->history) last = survey_;
      if (!last_changes && applied_ != before) progress_at = Clock::now();
      if (!last_changes && Reached(*last)) last_changes = changes_;
      if (last_changes && *last_changes != changes_) {
        return Error("stopped while the source was still being written to");
      }
      if (IsSafe(Doubt())) return Ok();
      if (last_changes && !Writable().empty() && survey_.began_at > stopped_at + kQuiet) break;
    }
    std::string doubt = Doubt();
    if (doubt.empty()) doubt = Writable().empty() ? "" : survey_.writable;
    if (doubt.empty()) return incomplete;
    return Error("cannot tell whether the target has every write: " +
                 Printable(doubt, kLongestDoubt));
  }

  void Say(std::string_view text) {
    line_.Clear();
    fmt::print("{}\n", text);
  }

  void Show(std::string_view text) {
    if (line_.Due()) line_.Show(text);
  }

  Importer& importer_;
  const bool until_safe_;
  const bool writers_stopped_;
  Signals stop_{SIGINT, SIGTERM};
  Signals vouched_{SIGUSR1};
  Spool spool_;
  ReplicaLink link_;
  SourceWatch watch_;
  Sentinels sentinels_;
  StatusLine line_;
  std::optional<WriteReader> writes_;
  uint64_t snapshot_ = 0;  // The number of the one that `applied_` follows.
  uint64_t applied_ = 0;
  uint64_t changes_ = 0;
  uint64_t resumptions_ = 0;
  HostPort primary_;
  SourceSurvey survey_;
  SourceSurvey earlier_;
  std::optional<Clock::time_point> unheard_since_;
  bool free_of_sentinels_ = false;  // As far as can be told without asking.
  std::string steps_;
  std::string doubt_;
  Clock::time_point tell_doubt_at_;
  Clock::time_point changed_at_;
  Clock::time_point unsettled_at_;
  Clock::time_point judged_at_;
  Clock::time_point report_at_;
  bool safe_ = false;
};

}  // namespace

Status FollowSource(const Remote& source, Importer& importer, const FollowOptions& options) {
  TRY(const SourceNode first, AskSourceNode(source));
  if (first.clustered && !options.merging) {
    return Error(
        "the source is one node of a cluster. Run an import for each of its primaries, all with "
        "`--existing replace`");
  }
  if (first.clustered) {
    const std::vector<std::string> request{"CLUSTER", "NODES"};
    TRY(source.Call(request));
  }
  TRY(importer.ExpectWrites());
  importer.ExpectReload();
  return Follower(source, first, importer, options).Run();
}

}  // namespace holdfast::cli
