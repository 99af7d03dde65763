#include "node/command/min_replicas.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "replication/group_status.h"

namespace holdfast {
namespace {

Status Check(const Settings& settings, int voters) {
  if (MajoritySuffices(settings, voters)) return Ok();
  return Error(fmt::format(
      "cannot honour 'min-replicas-to-write {}': a write waits for a majority of the group, which "
      "has that many replicas only with {} or more voters, and here there {} {}. Lower the "
      "setting, "
      "or make a larger group with 'peers'",
      settings.min_replicas_to_write, 2 * int64_t{settings.min_replicas_to_write},
      voters == 1 ? "is" : "are", voters));
}

}  // namespace

int VotersIn(const GroupStatus& status) {
  return std::max(1, static_cast<int>(std::ranges::count_if(status.members, &MemberStatus::voter)));
}

Status CheckMinReplicas(const Settings& settings, const GroupStatus& status) {
  return status.source ? Ok() : Check(settings, VotersIn(status));
}

Status CheckMinReplicasAtStart(const Settings& settings, const GroupStatus& stored) {
  if (settings.replicaof || stored.source) return Ok();
  const int listed = settings.cluster_nodes.empty() ? static_cast<int>(settings.peers.size())
                                                    : settings.cluster_group_size;
  return Check(settings, std::max(listed, VotersIn(stored)));
}

Status CheckMinReplicasOfNewNode(const Settings& settings) {
  std::error_code unreadable;
  const bool has_files = !std::filesystem::is_empty(settings.dir, unreadable) && !unreadable;
  return has_files ? Ok() : CheckMinReplicasAtStart(settings, {});
}

Status NoReplicasError() { return Error("NOREPLICAS Not enough good replicas to write."); }

}  // namespace holdfast
