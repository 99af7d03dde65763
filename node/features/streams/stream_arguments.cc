#include "node/features/streams/stream_arguments.h"

#include <fmt/core.h>

#include "node/command/arguments/scan_options.h"

namespace holdfast {
namespace {

Status InvalidId() { return Error("ERR Invalid stream ID specified as stream command argument"); }

bool IsExclusive(std::string_view text) { return text.size() > 1 && text.front() == '('; }

}  // namespace

Result<StreamId> ParseStreamId(std::string_view text, uint64_t missing_sequence) {
  constexpr size_t kMaxIdLength = 127;
  if (text.size() > kMaxIdLength) return InvalidId();
  // Redis reads each half as it reads a cursor.
  const size_t dash = text.find('-');
  const Result<uint64_t> ms = ParseScanCursor(text.substr(0, dash));
  const Result<uint64_t> sequence =
      dash == std::string_view::npos ? missing_sequence : ParseScanCursor(text.substr(dash + 1));
  if (!ms.ok() || !sequence.ok()) return InvalidId();
  return StreamId{*ms, *sequence};
}

Result<std::vector<StreamId>> ParseStreamIds(Args texts) {
  std::vector<StreamId> ids;
  ids.reserve(texts.size());
  for (const std::string_view text : texts) {
    TRY(ids.emplace_back(), ParseStreamId(text));
  }
  return ids;
}

Result<StreamId> ParseStreamIdOrLimit(std::string_view text, uint64_t missing_sequence) {
  if (text == "-") return StreamId();
  if (text == "+") return StreamId::Max();
  return ParseStreamId(text, missing_sequence);
}

Result<StreamId> ParseRangeStart(std::string_view text) {
  if (!IsExclusive(text)) return ParseStreamIdOrLimit(text);
  TRY(const StreamId outside, ParseStreamId(text.substr(1)));
  if (const auto start = outside.Next()) return *start;
  return Error("ERR invalid start ID for the interval");
}

Result<StreamId> ParseRangeEnd(std::string_view text) {
  if (!IsExclusive(text)) return ParseStreamIdOrLimit(text, UINT64_MAX);
  TRY(const StreamId outside, ParseStreamId(text.substr(1), UINT64_MAX));
  if (const auto end = outside.Previous()) return *end;
  return Error("ERR invalid end ID for the interval");
}

std::optional<ReferencePolicy> ParseReferencePolicy(std::string_view word) {
  if (IsWord(word, "keepref")) return ReferencePolicy::kKeep;
  if (IsWord(word, "delref")) return ReferencePolicy::kDrop;
  if (IsWord(word, "acked")) return ReferencePolicy::kSpare;
  return std::nullopt;
}

Result<const ConsumerGroup*> RequireGroup(const Call& call, const Stream* stream) {
  const ConsumerGroup* group = stream == nullptr ? nullptr : stream->FindGroup(call.Arg(2));
  if (group != nullptr) return group;
  return Error(
      fmt::format("NOGROUP No such key '{}' or consumer group '{}'", call.Arg(1), call.Arg(2)));
}

Result<const ConsumerGroup*> RequireSubcommandGroup(const Call& call, const Stream& stream) {
  if (const ConsumerGroup* group = stream.FindGroup(call.Arg(3))) return group;
  return Error(fmt::format("NOGROUP No such consumer group '{}' for key name '{}'", call.Arg(3),
                           call.Arg(2)));
}

Status SubcommandSyntaxError(const Call& call) {
  return Error(
      fmt::format("ERR unknown subcommand or wrong number of arguments for '{}'. Try {} HELP.",
                  call.Arg(1), call.command().name.starts_with("xinfo") ? "XINFO" : "XGROUP"));
}

}  // namespace holdfast
