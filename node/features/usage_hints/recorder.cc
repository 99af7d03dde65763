#include "node/features/usage_hints/recorder.h"

#include <string>
#include <utility>

#include "node/config/live_settings.h"
#include "node/features/group_handle.h"
#include "node/features/usage_hints/hint_batch.h"
#include "node/features/usage_hints/member_exchange.h"
#include "node/features/usage_hints/restorer.h"
#include "node/features/usage_hints/saver.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr PacedPass::Rates kRates{.entries_per_shard = 250'000, .bytes = 4'000'000};
constexpr auto kInterval = 100ms;
constexpr int64_t kRoundMs = 200;
constexpr int64_t kLastSweepMs = 300;

}  // namespace

UsageRecorder::UsageRecorder(Engine& engine, GroupHandle& group, UsageRestorer& restorer,
                             UsageSaver& saver, MemberExchange& exchange)
    : engine_(engine),
      group_(group),
      restorer_(restorer),
      saver_(saver),
      exchange_(exchange),
      sweep_(engine, KeyPass::Choice::kUnreported, kRates) {}

void UsageRecorder::Start() {
  worker_.Start("usage-record", 0s, [this] { worker_.Sleep(Round()); });
}

bool UsageRecorder::wanted() const {
  return RanksByUse(engine_.settings().Get()->maxmemory_policy);
}

KeyspaceSurvey UsageRecorder::Survey() {
  const KeyspaceSurvey survey = SurveyKeyspaces(engine_);
  sweep_due_ |= survey.any_unreported;
  return survey;
}

std::chrono::nanoseconds UsageRecorder::Round() {
  if (!restorer_.done()) {
    saver_.Close();
    if (!engine_.loading() && group_->status().link_up) {
      restorer_.Restore();
      exchange_.Notify();
    }
  }
  exchange_.backlog().DropOutdated();
  if (!wanted()) {
    if (std::exchange(marking_, false)) Survey();
    // They would be out of date by the time that a policy asked for them.
    if (restorer_.done() && !std::exchange(files_removed_, true)) saver_.Remove();
    return exchange_.backlog().AddedWithin(INT64_MAX) ? 1s : 1h;
  }
  marking_ = true;
  files_removed_ = false;
  const KeyspaceSurvey survey = Survey();
  if (restorer_.done()) {
    saver_.Round(survey);
    Sweep(PacedPass::Pace::kLimited, kRoundMs);
  }
  return kInterval;
}

void UsageRecorder::Sweep(PacedPass::Pace pace, int64_t ms) {
  if (!sweep_.running() && std::exchange(sweep_due_, false)) sweep_.Begin();
  sweep_.Advance(pace, ms, [this](std::string batch) {
    saver_.Record(batch, 0);
    if (has_members_) exchange_.backlog().Add(std::move(batch));
  });
}

KeyspaceSurvey UsageRecorder::SweepAtOnce() {
  const KeyspaceSurvey survey = Survey();
  // Entries may have been marked behind a sweep that is under way.
  if (sweep_due_) sweep_.Abandon();
  Sweep(PacedPass::Pace::kUnlimited, kLastSweepMs);
  return survey;
}

void UsageRecorder::WindDown() {
  restorer_.AskToStop();
  worker_.Stop();
  if (wanted() && restorer_.done() && has_members_) SweepAtOnce();
}

void UsageRecorder::Save() {
  if (!wanted() || !restorer_.done()) return;
  const KeyspaceSurvey survey = SweepAtOnce();
  if (sweep_.running()) saver_.NoteOutdated();
  saver_.Finish(survey);
}

}  // namespace holdfast
