// The one result type for expected errors, and the check for broken invariants.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace holdfast {

// What a caller may act on. A message is for people, and is never searched.
enum class ErrorCode : uint8_t {
  kOther,
  kNoSpace,   // It can pass once files are deleted.
  kShortage,  // Of descriptors or memory, which says nothing about the disk.
  kFailedSync,
  kEmptyCollection,  // A well-formed value that no key can have.
  kUnknownRequest,   // To a node of an earlier release.

  // Those of replies, whose messages start with a word from base/reply_error.cc.
  kRefused,  // ERR, which says no more.
  kWrongArity,
  kBusy,
  kBusyKey,
  kBusyMove,
  kClusterDown,
  kLoading,
  kMisconfigured,
  kMoved,
  kNoPrimary,  // So the change was not made.
  kNoQuorum,
  kNoScript,
  kNotHeld,
  kNotRunning,  // There is nothing to stop.
  kReadOnly,
  kTryAgain,
  kUnblocked,
  kUnconfirmed,  // The change may have been made.
};

// Success, or a message that names the cause. A message meant for a client starts with its Redis
// error code, as in "ERR syntax error".
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(const Status& other);
  Status(Status&&) noexcept = default;
  Status& operator=(const Status& other);
  Status& operator=(Status&&) noexcept = default;
  ~Status() = default;

  bool ok() const { return failure_ == nullptr; }
  ErrorCode code() const { return ok() ? ErrorCode::kOther : failure_->code; }
  // Whether it is an error with one of these codes.
  template <typename... Codes>
  bool Is(Codes... codes) const {
    return !ok() && ((failure_->code == codes) || ...);
  }
  std::string_view message() const { return ok() ? std::string_view() : failure_->message; }
  // The same error, with `context` and a colon before its message.
  Status Within(std::string_view context) const;

 private:
  friend Status Error(ErrorCode code, std::string_view message);

  struct Failure {
    ErrorCode code;
    std::string message;
  };

  std::unique_ptr<Failure> failure_;
};

inline Status Ok() { return {}; }
[[gnu::cold]] Status Error(ErrorCode code, std::string_view message);
[[gnu::cold]] Status Error(std::string_view message);

// Stops the process with a message.
[[noreturn]] void InvariantBroken(std::string_view what, const char* file, int line);

// Checked in production too.
#define INVARIANT(condition)                                                                       \
  (__builtin_expect(!(condition), 0) ? ::holdfast::InvariantBroken(#condition, __FILE__, __LINE__) \
                                     : void())

// A value, or the error that prevented it.
template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  requires(std::is_convertible_v<U&&, T> && !std::is_same_v<std::decay_t<U>, Result> &&
           !std::is_same_v<std::decay_t<U>, Status>)
      Result(U&& value)  // NOLINT(bugprone-forwarding-reference-overload): constrained above.
      : value_(std::in_place, std::forward<U>(value)) {}
  Result(Status error) : status_(std::move(error)) { INVARIANT(!status_.ok()); }

  bool ok() const { return status_.ok(); }
  const Status& status() const& { return status_; }
  Status status() && { return std::move(status_); }

  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T&& operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  Status status_;
  std::optional<T> value_;
};

inline Status TakeStatus(Status&& status) { return std::move(status); }
template <typename T>
Status TakeStatus(Result<T>&& result) {
  return std::move(result).status();
}

}  // namespace holdfast

// TRY(expression) returns the expression's error, if it has one.
// TRY(declaration, expression) does the same, and otherwise declares a variable from the Result.
#define TRY(...) TRY_PICK(__VA_ARGS__, TRY_VALUE, TRY_STATUS, )(__VA_ARGS__)

#define TRY_PICK(first, second, chosen, ...) chosen
#define TRY_JOIN(a, b) a##b
#define TRY_NAME(counter) TRY_JOIN(tried_, counter)
#define TRY_STATUS(expression) TRY_STATUS_AS(TRY_NAME(__COUNTER__), expression)
#define TRY_VALUE(declaration, expression) \
  TRY_VALUE_AS(TRY_NAME(__COUNTER__), declaration, expression)
// NOLINTBEGIN(bugprone-macro-parentheses): names and declarations cannot stand in parentheses.
#define TRY_STATUS_AS(name, expression)                             \
  do {                                                              \
    auto name = (expression);                                       \
    if (!name.ok()) return ::holdfast::TakeStatus(std::move(name)); \
  } while (false)
#define TRY_VALUE_AS(name, declaration, expression) \
  auto name = (expression);                         \
  if (!name.ok()) return std::move(name).status();  \
  declaration = *std::move(name)
// NOLINTEND(bugprone-macro-parentheses)
