#include "tools/cli/transfer/follow.h"

#include <fmt/core.h>

#include <csignal>
#include <filesystem>

#include "storage/text/number.h"
#include "tools/cli/table.h"
#include "tools/cli/transfer/replica_link.h"
#include "tools/cli/transfer/write_reader.h"

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Phase = ReplicaLink::State::Phase;

constexpr auto kTick = 250ms;
// The source counts as idle once it has made no write for this long.
constexpr auto kQuiet = 2s;
// How long a stop waits for writes that are still on their way.
constexpr auto kLastWait = 10s;

// Where a source's replication stream ends.
struct Position {
  std::string history;
  uint64_t offset = 0;
};

// On a connection of its own, so it tells an idle source from a link that has silently died.
Result<Position> AskPosition(const Remote& source) {
  const std::vector<std::string> request{"INFO", "replication"};
  TRY(const Value info, source.Call(request, 2s));
  if (InfoField(info.text, "master_link_status") == "down") {
    return Error("the source is a replica that has lost its own primary");
  }
  const auto offset = ParseInteger(InfoField(info.text, "master_repl_offset"));
  if (!offset) return Error("the source reports no replication offset");
  return Position{InfoField(info.text, "master_replid"), static_cast<uint64_t>(*offset)};
}

// Keeps SIGINT and SIGTERM from ending the process, on the threads that start later too.
class StopRequest {
 public:
  StopRequest() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  // After the first signal, another one ends the process.
  bool Came() {
    const timespec no_wait{};
    if (!came_ && sigtimedwait(&signals_, nullptr, &no_wait) > 0) {
      came_ = true;
      pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
    }
    return came_;
  }

 private:
  sigset_t signals_{};
  bool came_ = false;
};

class Follower {
 public:
  Follower(const Remote& source, Importer& importer, bool until_safe)
      : source_(source),
        importer_(importer),
        until_safe_(until_safe),
        spool_(std::filesystem::temp_directory_path()),
        link_(source, spool_) {}

  Status Run() {
    while (!stop_.Came() && !(until_safe_ && safe_)) {
      TRY(Step());
      if (Clock::now() >= report_at_) Report();
    }
    line_.Clear();
    return CatchUp();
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
    snapshot_ = snapshot.number;
    applied_ = snapshot.offset;
    changed_at_ = Clock::now();
    safe_ = false;
    fmt::print("{}", importer_.Summary());
    Say("Following the source's writes.");
    return Ok();
  }

  bool Reached(const Position& position) const {
    const ReplicaLink::State link = link_.state();
    return link.phase == Phase::kStreaming && link.snapshots == snapshot_ &&
           position.history == link.history && applied_ >= position.offset;
  }

  void Report() {
    report_at_ = Clock::now() + kTick;
    const ReplicaLink::State link = link_.state();
    if (std::exchange(resumptions_, link.resumptions) != link.resumptions) {
      Say("The link to the source broke, and has resumed where it was.");
    }
    // What the source had at the last report: there has been time to fetch that.
    const bool caught_up = position_.ok() && Reached(*position_);
    const bool safe = caught_up && asked_at_ - changed_at_ >= kQuiet;
    if (std::exchange(safe_, safe) != safe) {
      Say(safe ? "Safe to cut over: the source is idle, and the target has all of its writes. End "
                 "this import before clients use the target."
               : "No longer safe to cut over.");
    }
    if (link.phase == Phase::kDown) return Show("No link to the source: " + link.why_down);
    if (link.phase == Phase::kAwaitingSnapshot) {
      position_ = Error("no snapshot yet");
      return Show(fmt::format("Receiving a snapshot: {} so far", SizeText(link.snapshot_bytes)));
    }
    asked_at_ = Clock::now();
    position_ = AskPosition(source_);
    if (!position_.ok()) return Show(fmt::format("Lag unknown: {}", position_.status().message()));
    const uint64_t lag = position_->offset - std::min(applied_, position_->offset);
    Show(fmt::format("Lag: {}; {}", SizeText(lag),
                     safe_       ? "safe to cut over"
                     : caught_up ? "keeping up. Stop the source's writers to cut over"
                                 : "catching up"));
  }

  Status CatchUp() {
    const Result<Position> last = AskPosition(source_);
    if (!last.ok()) {
      return Error(fmt::format("cannot tell whether the target has every write: {}",
                               last.status().message()));
    }
    for (Clock::time_point progress_at = Clock::now(); !Reached(*last);) {
      const uint64_t before = applied_;
      if (writes_) TRY(Step());
      if (applied_ != before) progress_at = Clock::now();
      if (!writes_ || Clock::now() - progress_at > kLastWait) {
        return Error("stopped before the target had every write");
      }
    }
    if (Clock::now() - changed_at_ < kQuiet) {
      Say("The source was written to just now. The target lacks whatever comes after this.");
    }
    return Ok();
  }

  void Say(std::string_view text) {
    line_.Clear();
    fmt::print("{}\n", text);
  }

  void Show(std::string_view text) {
    if (line_.Due()) line_.Show(text);
  }

  const Remote& source_;
  Importer& importer_;
  const bool until_safe_;
  StopRequest stop_;
  Spool spool_;
  ReplicaLink link_;
  StatusLine line_;
  std::optional<WriteReader> writes_;
  uint64_t snapshot_ = 0;  // The number of the one that `applied_` follows.
  uint64_t applied_ = 0;
  uint64_t changes_ = 0;
  uint64_t resumptions_ = 0;
  Result<Position> position_ = Error("not asked yet");
  Clock::time_point asked_at_;
  Clock::time_point changed_at_;
  Clock::time_point report_at_;
  bool safe_ = false;
};

}  // namespace

Status FollowSource(const Remote& source, Importer& importer, FollowOptions options) {
  TRY(const bool clustered, InClusterMode(source));
  if (clustered && !options.merging) {
    return Error(
        "the source is one node of a cluster. Run an import for each of its primaries, all with "
        "`--existing replace`");
  }
  TRY(importer.ExpectWrites());
  return Follower(source, importer, options.until_safe).Run();
}

}  // namespace holdfast::cli
