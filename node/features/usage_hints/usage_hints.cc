#include "node/features/usage_hints/usage_hints.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "node/config/live_settings.h"
#include "node/features/cluster/cluster.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/reports/feature_report.h"
#include "node/features/diagnostics/reports/info_writer.h"
#include "node/features/usage_hints/member_exchange.h"
#include "node/features/usage_hints/moved_usage.h"
#include "node/features/usage_hints/recorder.h"
#include "node/features/usage_hints/restorer.h"
#include "node/features/usage_hints/saver.h"
#include "storage/durable/data_directory.h"

namespace holdfast {

class UsageHints::Parts final : public EngineObserver, public FeatureReport {
 public:
  Parts(Engine& engine, GroupHandle& group, const std::filesystem::path& folder)
      : restorer(engine, folder),
        saver(engine, group, folder),
        exchange(engine, group, restorer, saver, traffic),
        recorder(engine, group, restorer, saver, exchange) {}

  void NotePolicyChanged() {
    saver.NoteOutdated();
    exchange.NotePolicyChanged();
    recorder.Notify();
  }

  HintTraffic traffic;
  UsageRestorer restorer;
  UsageSaver saver;
  MemberExchange exchange;
  UsageRecorder recorder;
  std::optional<MovedUsage> moved;

 private:
  void StatusChanged(const GroupStatus& status) override {
    recorder.set_has_members(std::ranges::any_of(status.members, [](const MemberStatus& member) {
      return !member.self && !member.read_replica;
    }));
    recorder.Notify();
    exchange.Notify();
  }

  void AddInfo(InfoWriter& info) const override {
    info.AddFlag("usage_hints_complete", exchange.complete());
    info.Add("usage_hints_sent_bytes", traffic.sent.load());
    info.Add("usage_hints_received_bytes", traffic.received.load());
    info.Add("usage_hints_saved_bytes", saver.written_bytes());
  }
};

UsageHints::UsageHints(Engine& engine, GroupHandle& group, Cluster& cluster,
                       Diagnostics& diagnostics)
    : parts_(std::make_unique<Parts>(
          engine, group,
          std::filesystem::path(engine.settings().Get()->dir) / DataDirectory::kName)) {
  if (cluster.enabled()) parts_->moved.emplace(engine, cluster, parts_->traffic);
  engine.Observe(*parts_);
  diagnostics.Add(*parts_);
  engine.settings().AfterChange([this](const Settings& former, const Settings& changed) {
    if (former.maxmemory_policy != changed.maxmemory_policy) parts_->NotePolicyChanged();
  });
}

UsageHints::~UsageHints() = default;

bool UsageHints::Answers(std::string_view request) {
  return request.starts_with(MemberExchange::kMark);
}

std::string UsageHints::AnswerMember(std::string_view request) {
  return parts_->exchange.Answer(request);
}

void UsageHints::Start() {
  parts_->recorder.Start();
  parts_->exchange.Start();
  if (parts_->moved) parts_->moved->Start();
}

void UsageHints::WindDown() {
  parts_->recorder.WindDown();
  parts_->exchange.LetMembersCatchUp();
  parts_->exchange.AskToStop();
}

void UsageHints::Stop() {
  parts_->exchange.Stop();
  if (parts_->moved) parts_->moved->Stop();
  parts_->recorder.Save();
}

}  // namespace holdfast
