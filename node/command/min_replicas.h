// `min-replicas-to-write`. A primary takes writes only while it has a majority, which satisfies the
// setting in a group that is large enough. Any thread may call these functions.
#pragma once

#include "base/result.h"
#include "node/config/settings.h"

namespace holdfast {

struct GroupStatus;

int VotersIn(const GroupStatus& status);

// Whether a majority of that many voters has the replicas that the settings ask for.
inline bool MajoritySuffices(const Settings& settings, int voters) {
  return settings.min_replicas_to_write <= voters / 2 || settings.min_replicas_max_lag_seconds == 0;
}

// These fail unless it is so, with an error that has no code. A read replica passes.

// For CONFIG SET, by the voters that the group has now.
Status CheckMinReplicas(const Settings& settings, const GroupStatus& status);
// For a start, where the members that the settings list count too.
Status CheckMinReplicasAtStart(const Settings& settings, const GroupStatus& stored);
// The same before the directory is opened. One with files may know of more members, so it passes.
Status CheckMinReplicasOfNewNode(const Settings& settings);

Status NoReplicasError();

}  // namespace holdfast
