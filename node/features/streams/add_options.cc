#include "node/features/streams/add_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "node/config/settings.h"
#include "node/features/streams/stream_arguments.h"

namespace holdfast {
namespace {

// Gathers the trimming options, which both commands take.
class TrimParser {
 public:
  explicit TrimParser(const Call& call) : call_(call) {}

  // Returns how many arguments it took from `at` on, which is 0 if no such option is there.
  Result<size_t> Take(size_t at) {
    const bool has_value = at + 1 < call_.ArgCount();
    if (has_value && (call_.ArgIs(at, "maxlen") || call_.ArgIs(at, "minid"))) return TakeGoal(at);
    if (has_value && call_.ArgIs(at, "limit")) {
      TRY(limit_, call_.Integer(at + 1));
      if (*limit_ < 0) return Error("ERR The LIMIT argument must be >= 0.");
      return 2;
    }
    if (references_) return 0;
    references_ = ParseReferencePolicy(call_.Arg(at));
    return references_ ? 1 : 0;
  }

  Result<std::optional<TrimRule>> Finish(bool required) {
    if (!has_goal() && limit_.value_or(0) != 0) {
      return Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
    }
    if (!has_goal() && required) {
      return Error("ERR syntax error, XTRIM must be called with a trimming strategy");
    }
    // Redis logs an approximate trim as an exact one, and leaves its LIMIT in.
    if (limit_ && !rule_.whole_blocks && !call_.mirrored()) {
      return Error("ERR syntax error, LIMIT cannot be used without the special ~ option");
    }
    if (!has_goal()) return std::nullopt;
    if (rule_.whole_blocks) rule_.limit = limit_.value_or(DefaultLimit());
    rule_.references = references_.value_or(ReferencePolicy::kKeep);
    return rule_;
  }

 private:
  bool has_goal() const { return rule_.max_length || rule_.min_id; }

  // A hundred blocks.
  int64_t DefaultLimit() const {
    const int64_t block = call_.settings().stream_node_max_entries;
    return 100 * (block == 0 ? 100 : std::min<int64_t>(block, 10'000));
  }

  Result<size_t> TakeGoal(size_t at) {
    if (has_goal()) {
      return Error(
          "ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    }
    const std::string_view sign = at + 2 < call_.ArgCount() ? call_.Arg(at + 1) : "";
    rule_.whole_blocks = sign == "~";
    const size_t value_at = at + (sign == "~" || sign == "=" ? 2 : 1);
    if (call_.ArgIs(at, "minid")) {
      TRY(rule_.min_id, ParseStreamId(call_.Arg(value_at)));
    } else {
      TRY(const int64_t length, call_.Integer(value_at));
      if (length < 0) return Error("ERR The MAXLEN argument must be >= 0.");
      rule_.max_length = length;
    }
    return value_at + 1 - at;
  }

  const Call& call_;
  TrimRule rule_;
  std::optional<int64_t> limit_;
  std::optional<ReferencePolicy> references_;
};

// As TrimParser::Take, for the options of XADD alone.
Result<size_t> TakeAddOption(const Call& call, size_t at, StreamAddOptions& options) {
  if (call.ArgIs(at, "nomkstream")) {
    options.may_create = false;
    return 1;
  }
  const bool automatic = call.ArgIs(at, "idmpauto");
  const size_t width = automatic ? 2 : 3;
  if ((!automatic && !call.ArgIs(at, "idmp")) || at + width > call.ArgCount()) return 0;
  if (!options.producer.empty()) {
    return Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times");
  }
  options.producer = call.Arg(at + 1);
  if (options.producer.empty()) {
    return Error(fmt::format("ERR syntax error, {} requires a non-empty producer ID",
                             automatic ? "IDMPAUTO" : "IDMP"));
  }
  if (automatic) return width;
  options.token = call.Arg(at + 2);
  if (options.token.empty()) {
    return Error("ERR syntax error, IDMP requires a non-empty idempotent ID");
  }
  return width;
}

Status ParseNewId(const Call& call, size_t at, StreamAddOptions& options) {
  const std::string_view text = call.Arg(at);
  if (text == "*") return Ok();
  const bool open = text.ends_with("-*") && text.find('-') == text.size() - 2;
  TRY(const StreamId id, ParseStreamId(open ? text.substr(0, text.size() - 2) : text));
  if (!options.producer.empty() && !call.mirrored()) {
    return Error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
  }
  options.ms = id.ms;
  if (!open) options.sequence = id.sequence;
  return Ok();
}

}  // namespace

Result<StreamAddOptions> ParseAddOptions(const Call& call) {
  StreamAddOptions options;
  TrimParser trim(call);
  size_t at = 2;
  for (size_t taken = 1; taken != 0 && at < call.ArgCount() && call.Arg(at) != "*"; at += taken) {
    TRY(taken, trim.Take(at));
    if (taken != 0) continue;
    TRY(taken, TakeAddOption(call, at, options));
  }
  if (at < call.ArgCount()) {
    TRY(ParseNewId(call, at, options));
    options.pairs = call.ArgsFrom(at + 1);
  }
  TRY(options.trim, trim.Finish(false));
  if (options.pairs.empty() || options.pairs.size() % 2 != 0) return WrongArity("xadd");
  if (options.ms == 0U && options.sequence == 0U) {
    return Error("ERR The ID specified in XADD must be greater than 0-0");
  }
  return options;
}

Result<TrimRule> ParseTrimOptions(const Call& call) {
  TrimParser trim(call);
  for (size_t at = 2; at < call.ArgCount();) {
    TRY(const size_t taken, trim.Take(at));
    if (taken == 0) return SyntaxError();
    at += taken;
  }
  TRY(const std::optional<TrimRule> rule, trim.Finish(true));
  return *rule;
}

}  // namespace holdfast
