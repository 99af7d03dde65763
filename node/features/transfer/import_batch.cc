#include "node/features/transfer/import_batch.h"

#include <climits>

#include "node/resp/request_parser.h"

namespace holdfast {

void PutImportOperation(std::string& batch, ImportOperation::Kind kind, int db, Args words) {
  batch.push_back(static_cast<char>(kind));
  PutField(batch, static_cast<uint64_t>(db));
  PutField(batch, uint64_t{words.size()});
  for (const std::string_view word : words) PutField(batch, word);
}

bool ReadImportOperation(FieldReader& batch, ImportOperation& operation) {
  operation.kind = batch.Fixed<ImportOperation::Kind>();
  const uint64_t db = batch.Unsigned();
  const uint64_t count = batch.Unsigned();
  if (operation.kind > ImportOperation::Kind::kProbe || db > INT_MAX || count == 0 ||
      count > RequestParser::kMaxWords) {
    return false;
  }
  operation.db = static_cast<int>(db);
  operation.words.clear();
  while (operation.words.size() < count && batch.ok()) operation.words.push_back(batch.Bytes());
  return batch.ok();
}

std::string ImportOutcome::Encode() const {
  std::string bytes;
  PutField(bytes, ran);
  PutField(bytes, expiries);
  PutField(bytes, std::string_view(obstacle));
  for (const Failure& failure : failures) {
    PutField(bytes, failure.position);
    PutField(bytes, std::string_view(failure.error));
  }
  return bytes;
}

Result<ImportOutcome> ImportOutcome::Decode(std::string_view bytes) {
  FieldReader in(bytes);
  ImportOutcome outcome{in.Unsigned(), in.Unsigned(), std::string(in.Bytes())};
  bool in_range = outcome.expiries <= outcome.ran;
  while (!in.empty()) {
    outcome.failures.push_back({in.Unsigned(), std::string(in.Bytes())});
    in_range = in_range && outcome.failures.back().position < outcome.ran;
  }
  if (!in.ok() || !in_range) return Error("the answer to a batch is malformed");
  return outcome;
}

}  // namespace holdfast
