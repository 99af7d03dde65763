#include "node/features/usage_hints/saver.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/clock.h"
#include "node/features/group_handle.h"
#include "storage/disk.h"

namespace holdfast {
namespace {

constexpr PacedPass::Rates kRates{.entries_per_shard = 100'000, .bytes = 2'000'000};
constexpr int64_t kRoundMs = 50;
constexpr int64_t kFinishMs = 3000;
constexpr int64_t kRetryMs = 60'000;
constexpr int64_t kShortestRestMs = 1000;
constexpr int64_t kLongestRestMs = 3'600'000;
constexpr uint64_t kFewChanges = 1000;
constexpr uint64_t kReserveBytes = uint64_t{128} << 20;

}  // namespace

UsageSaver::UsageSaver(Engine& engine, GroupHandle& group, std::filesystem::path folder)
    : group_(group), folder_(std::move(folder)), pass_(engine, KeyPass::Choice::kAll, kRates) {}

void UsageSaver::WithFile(const std::function<Status(HintAppender&)>& use) {
  const std::lock_guard lock(mutex_);
  const Status status = file_ ? use(*file_) : Ok();
  if (status.ok()) return;
  spdlog::warn("A restart will not know which keys are in use: cannot keep hints in {}: {}",
               folder_.string(), status.message());
  file_.reset();
  HintAppender::RemoveFiles(folder_);
  retry_at_ms_ = MonotonicMs() + kRetryMs;
}

void UsageSaver::Record(std::string_view batch, int64_t age_ms) {
  WithFile([&](HintAppender& file) {
    // The next pass makes up for it.
    if (file.full()) return Ok();
    written_bytes_ += batch.size();
    return file.Append(batch, age_ms);
  });
}

// Well above what the store needs before it snapshots early or refuses writes.
bool UsageSaver::HasRoom() const {
  const GroupStatus status = group_->status();
  const Result<uint64_t> free = Disk().FreeBytes(folder_);
  return status.disk_ok && free.ok() &&
         *free > 2 * (status.snapshot_bytes + status.log_bytes) + kReserveBytes;
}

bool UsageSaver::EnsureOpen(const KeyspaceSurvey& survey) {
  const std::lock_guard lock(mutex_);
  if (file_) return true;
  pass_.Abandon();
  const int64_t now_ms = MonotonicMs();
  if (now_ms < retry_at_ms_) return false;
  Result<HintAppender> opened =
      HasRoom() ? HintAppender::Open(folder_) : Error("the disk is short of room");
  if (!opened.ok()) {
    HintAppender::RemoveFiles(folder_);
    if (std::exchange(retry_at_ms_, now_ms + kRetryMs) == 0) {
      spdlog::warn("A restart will not know which keys are in use: cannot keep hints in {}: {}",
                   folder_.string(), opened.status().message());
    }
    return false;
  }
  file_ = *std::move(opened);
  if (!file_->has_whole_pass()) outdated_ = true;
  at_last_pass_ = survey;
  last_pass_ms_ = 0;
  turned_over_ms_ = now_ms;
  return true;
}

bool UsageSaver::PassIsDue(const KeyspaceSurvey& survey) {
  const int64_t now_ms = MonotonicMs();
  const int64_t rested_ms = now_ms - last_pass_ms_;
  if (rested_ms < kShortestRestMs) return false;
  // New keys have no hints until they are used again, so only a pass records their order.
  if (survey.changes - at_last_pass_.changes > at_last_pass_.keys + kFewChanges ||
      survey.replacements != at_last_pass_.replacements) {
    turned_over_ms_ = now_ms;
    return true;
  }
  bool full = false;
  WithFile([&](HintAppender& file) {
    full = file.full();
    return Ok();
  });
  // The less is written, the longer a restarted node has to learn for itself before it evicts much.
  // So reads alone cause ever fewer passes.
  return outdated_ ||
         (full && rested_ms >= std::min((now_ms - turned_over_ms_) / 2, kLongestRestMs));
}

void UsageSaver::BeginPass(const KeyspaceSurvey& survey) {
  outdated_ = false;
  at_last_pass_ = survey;
  WithFile(&HintAppender::BeginPass);
  pass_.Begin();
}

void UsageSaver::AdvancePass(PacedPass::Pace pace, int64_t ms) {
  if (!pass_.Advance(pace, ms, [this](const std::string& batch) { Record(batch, 0); })) return;
  WithFile(&HintAppender::EndPass);
  last_pass_ms_ = MonotonicMs();
}

void UsageSaver::Round(const KeyspaceSurvey& survey) {
  if (const uint64_t written = written_bytes_;
      std::exchange(written_when_checked_, written) != written && !HasRoom()) {
    WithFile([](HintAppender&) { return Error("the disk is short of room"); });
  }
  if (!EnsureOpen(survey)) return;
  if (!pass_.running() && PassIsDue(survey)) BeginPass(survey);
  AdvancePass(PacedPass::Pace::kLimited, kRoundMs);
}

void UsageSaver::Finish(const KeyspaceSurvey& survey) {
  bool due = false;
  WithFile([&](HintAppender& file) {
    due = file.full() || outdated_ || survey.changes != at_last_pass_.changes;
    return Ok();
  });
  if (due) BeginPass(survey);
  AdvancePass(PacedPass::Pace::kUnlimited, kFinishMs);
}

void UsageSaver::Close() {
  const std::lock_guard lock(mutex_);
  file_.reset();
}

void UsageSaver::Remove() {
  Close();
  HintAppender::RemoveFiles(folder_);
}

}  // namespace holdfast
