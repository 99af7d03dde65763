// Errors that many commands share, in Redis's words.
#pragma once

#include <string_view>

#include "base/result.h"

namespace holdfast {

inline Status SyntaxError() { return Error("ERR syntax error"); }
inline Status NotAnInteger() { return Error("ERR value is not an integer or out of range"); }
inline Status NotAFloat() { return Error("ERR value is not a valid float"); }
inline Status NoSuchKey() { return Error("ERR no such key"); }
inline Status WrongType() {
  return Error("WRONGTYPE Operation against a key holding the wrong kind of value");
}
inline Status ReadOnlyError() {
  return Error(ErrorCode::kReadOnly, "READONLY You can't write against a read only replica.");
}
inline Status LoadingError() {
  return Error(ErrorCode::kLoading, "LOADING Redis is loading the dataset in memory");
}
inline Status OutOfMemoryError() {
  return Error("OOM command not allowed when used memory > 'maxmemory'.");
}
Status WrongArity(std::string_view command);
// `command` is "parent|child".
Status SubcommandSyntaxError(std::string_view command, std::string_view as_typed);

}  // namespace holdfast
