#pragma once

#include <string_view>

#include "node/features/transfer/import_batch.h"

namespace holdfast {

// Whether a row may run within an import. Any thread.
bool MayImport(const Command& command);

// Runs a batch within a Call that has every shard, going on after an operation that fails. With
// `mirroring`, nothing counts as expired. A malformed batch is an error, and changes nothing.
Result<ImportOutcome> RunImportBatch(Call& call, std::string_view batch, bool mirroring);

}  // namespace holdfast
