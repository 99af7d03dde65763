#include "tools/cli/cluster/group_link.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>
#include <utility>

#include "tools/cli/survey.h"

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;

bool MayPass(const Status& error) {
  using enum ErrorCode;
  return error.Is(kReadOnly, kNoPrimary, kLoading, kTryAgain, kClusterDown, kBusyMove);
}

}  // namespace

GroupLink::GroupLink(Remote credentials, ListedGroup group, std::chrono::seconds patience)
    : primary_(std::move(credentials)), group_(std::move(group)), patience_(patience) {}

Status GroupLink::Connect() {
  Status failure = Error("it has no primary");
  size_t silent = 0;
  for (const HostPort& member : group_.members) {
    const Result<NodeReport> report = AskStatus(primary_.At(member));
    if (!report.ok() && ++silent == group_.members.size()) failure = report.status();
    if (!report.ok() || !report->IsPrimary()) continue;
    // HOLDFAST STATUS names the replica group, which keeps its ID when it leaves a cluster.
    TRY(const MapReport map, AskMap(report->node));
    if (map.group_id != group_.id) {
      failure = Error(fmt::format("{} is in another group now", FormatHostPort(member)));
      continue;
    }
    primary_ = report->node;
    TRY(connection_, primary_.Connect(10s));
    return Ok();
  }
  return failure;
}

Result<Value> GroupLink::Call(const std::vector<std::string>& request) {
  const auto deadline = std::chrono::steady_clock::now() + patience_;
  while (true) {
    Status failure = connection_ ? Ok() : Connect();
    bool again = true;
    if (connection_) {
      Result<Value> reply = connection_->Call(request);
      if (reply.ok()) return reply;
      failure = std::move(reply).status();
      again = connection_->broken() || MayPass(failure);
      connection_.reset();
    }
    if (!again || std::chrono::steady_clock::now() >= deadline) {
      return failure.Within("group " + group_.id);
    }
    std::this_thread::sleep_for(100ms);
  }
}

Result<MapReport> GroupLink::Map() {
  const std::vector<std::string> request{"HOLDFAST", "CLUSTER-MAP"};
  TRY(const Value reply, Call(request));
  return ReadMap(primary_, reply);
}

Result<uint64_t> GroupLink::InfoNumber(const std::string& section, std::string_view field) {
  const std::vector<std::string> request{"INFO", section};
  TRY(const Value info, Call(request));
  const std::string label = fmt::format("\n{}:", field);
  const size_t at = info.text.find(label);
  return at == std::string::npos ? 0 : std::strtoull(&info.text[at + label.size()], nullptr, 10);
}

}  // namespace holdfast::cli
