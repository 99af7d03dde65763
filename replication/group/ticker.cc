#include "replication/group/ticker.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace holdfast {
namespace {

using consensus::Core;
using namespace std::chrono_literals;

constexpr auto kTick = 10ms;
constexpr auto kIdleTick = 100ms;
// A primary resigns when its disk has been at one write for this long while the others' disks have
// stored it, or for the longer time whatever theirs do.
constexpr auto kStallAlone = 800ms;
constexpr auto kStallTogether = 5s;

}  // namespace

Ticker::Ticker(Driver& driver, const Persister& persister, const DiskWatch& disk_watch,
               const Primary& primary, const LocalMember& local_member, ReadinessWatch& readiness,
               Operations& operations, CopyCounter& copies)
    : driver_(driver),
      persister_(persister),
      disk_watch_(disk_watch),
      primary_(primary),
      local_(local_member),
      readiness_(readiness),
      operations_(operations),
      copies_(copies) {}

void Ticker::Start(std::function<void()> ticked) {
  ticked_ = std::move(ticked);
  // The log may be repaired before that thread first runs.
  driver_.Inspect([this](const LogView&, const Core& core) { NoteNews(core); });
  worker_.Start("tick", 0s, [this] { Tick(); });
}

void Ticker::Tick() {
  // A node with a full disk could only refuse writes, so it leads last of all.
  driver_.SetPriority(disk_watch_.short_of_space() ? 0 : local_.priority());
  readiness_.Review();
  const consensus::Duration stalled = persister_.stalled_for();
  bool resigned = false;
  consensus::Time next_duty{};
  const bool running = driver_.Step([&](Core& core, const LogView& view) {
    const bool others_have_it = view.commit > view.synced;
    resigned = view.leading && core.configuration().CountVoters() > 1 &&
               stalled > (others_have_it ? consensus::Duration(kStallAlone) : kStallTogether);
    if (resigned) core.Resign(BootTime());
    // Under the driver's lock, no cut can be on its way while this is false.
    if (!primary_.active()) core.HandOverIfUnready(BootTime());
    core.Tick(BootTime());
    next_duty = core.next_duty();
    NoteNews(core);
  });
  if (!running) driver_.Poke();
  if (resigned) spdlog::warn("Stepping down: the disk has stalled for {} ms", stalled / 1ms);
  for (const std::string& line : std::exchange(news_, {})) spdlog::info("{}", line);
  const LogView view = driver_.view();
  YieldIfUnfit(view);
  copies_.Check();
  ticked_();
  const bool unsettled = view.leader == consensus::kNobody || view.readiness == Readiness::kLoading;
  if (!copies_.idle() || (!view.alone && unsettled)) {
    return worker_.Sleep(kTick);
  }
  const consensus::Duration until_duty = view.alone ? kIdleTick : next_duty - BootTime();
  worker_.Sleep(std::clamp<consensus::Duration>(until_duty, kTick, kIdleTick));
}

void Ticker::NoteNews(const Core& core) {
  std::string line = election_log_.Explain(core, BootTime());
  if (!line.empty()) news_.push_back(std::move(line));
}

void Ticker::YieldIfUnfit(const LogView& view) {
  if (!view.serving || (local_.priority() != 0 && !disk_watch_.short_of_space())) return;
  const auto has_heir = [](const LogView&, const Core& core) {
    return core.Successor(Readiness::kReady) != consensus::kNobody;
  };
  if (driver_.Inspect(has_heir)) operations_.Yield();
}

}  // namespace holdfast
