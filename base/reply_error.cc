#include "base/reply_error.h"

#include <algorithm>
#include <string>

namespace holdfast {
namespace {

struct ReplyCode {
  std::string_view word;
  ErrorCode code;
};

// Where codes share a word, a reply gets the first.
constexpr ReplyCode kReplyCodes[] = {{"ERR", ErrorCode::kRefused},
                                     {"ERR", ErrorCode::kWrongArity},
                                     {"BUSY", ErrorCode::kBusy},
                                     {"BUSYKEY", ErrorCode::kBusyKey},
                                     {"BUSYMOVE", ErrorCode::kBusyMove},
                                     {"CLUSTERDOWN", ErrorCode::kClusterDown},
                                     {"LOADING", ErrorCode::kLoading},
                                     {"MASTERDOWN", ErrorCode::kNoPrimary},
                                     {"MISCONF", ErrorCode::kMisconfigured},
                                     {"MOVED", ErrorCode::kMoved},
                                     {"NOQUORUM", ErrorCode::kNoQuorum},
                                     {"NOSCRIPT", ErrorCode::kNoScript},
                                     {"NOTBUSY", ErrorCode::kNotRunning},
                                     {"NOTHELD", ErrorCode::kNotHeld},
                                     {"READONLY", ErrorCode::kReadOnly},
                                     {"TRYAGAIN", ErrorCode::kTryAgain},
                                     {"TRYAGAIN", ErrorCode::kUnconfirmed},
                                     {"UNBLOCKED", ErrorCode::kUnblocked}};

}  // namespace

Status ReplyError(std::string_view reply) {
  const std::string_view word = reply.substr(0, reply.find(' '));
  const auto* known = std::ranges::find(kReplyCodes, word, &ReplyCode::word);
  return Error(known == std::end(kReplyCodes) ? ErrorCode::kOther : known->code, reply);
}

Status AsReply(Status status) {
  if (status.ok() || std::ranges::count(kReplyCodes, status.code(), &ReplyCode::code) != 0) {
    return status;
  }
  return Error(ErrorCode::kRefused, std::string("ERR ").append(status.message()));
}

}  // namespace holdfast
