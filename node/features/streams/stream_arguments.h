// Arguments and errors that the stream commands share. For the thread that runs the command.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "node/command/call.h"
#include "storage/types/stream/trimming.h"

namespace holdfast {

// "ms-sequence", or "ms", which stands for `missing_sequence`.
Result<StreamId> ParseStreamId(std::string_view text, uint64_t missing_sequence = 0);
Result<std::vector<StreamId>> ParseStreamIds(Args texts);
// The same, or "-" or "+" for the least and the greatest.
Result<StreamId> ParseStreamIdOrLimit(std::string_view text, uint64_t missing_sequence = 0);
// The ends of a range, as the first and the last ID inside it. "(" leaves out the ID that follows.
Result<StreamId> ParseRangeStart(std::string_view text);
Result<StreamId> ParseRangeEnd(std::string_view text);
// KEEPREF, DELREF or ACKED.
std::optional<ReferencePolicy> ParseReferencePolicy(std::string_view word);

// The group that argument 2 names in the stream of argument 1, which may be missing.
Result<const ConsumerGroup*> RequireGroup(const Call& call, const Stream* stream);
// The same for XGROUP and XINFO, whose arguments come one later and whose error differs.
Result<const ConsumerGroup*> RequireSubcommandGroup(const Call& call, const Stream& stream);
Status SubcommandSyntaxError(const Call& call);

}  // namespace holdfast
