#include <string>
#include <utility>
#include <vector>

#include "base/resp/connection.h"
#include "base/resp/encoding.h"
#include "tools/benchmark/lock_load/locker.h"

namespace holdfast {
namespace {

using Request = std::vector<std::string>;

// Repeats one request until its answer is not null, and releases with another.
class RespLocker final : public Locker {
 public:
  RespLocker(resp::Connection connection, const Request& acquire, const Request& release,
             int64_t released)
      : connection_(std::move(connection)),
        acquire_(resp::EncodeRequest(acquire)),
        release_(resp::EncodeRequest(release)),
        released_(released) {}

  Status Acquire() override {
    for (;;) {
      TRY(const resp::Value reply, Call(acquire_));
      if (reply.kind != resp::Value::Kind::kNull) return Ok();
    }
  }
  Status Release() override {
    TRY(const resp::Value reply, Call(release_));
    return reply.integer == released_ ? Ok() : Error("a release did not free the lock");
  }

 private:
  Result<resp::Value> Call(std::string_view request) {
    TRY(connection_.SendBytes(request));
    return connection_.Receive();
  }

  resp::Connection connection_;
  std::string acquire_;
  std::string release_;
  int64_t released_;  // The answer to a release that has worked.
};

Result<std::unique_ptr<Locker>> OpenLocker(uint16_t port, const Request& acquire,
                                           const Request& release, int64_t released) {
  TRY(resp::Connection connection, resp::Connection::Open({.address = {"127.0.0.1", port}}));
  return std::make_unique<RespLocker>(std::move(connection), acquire, release, released);
}

}  // namespace

Result<std::unique_ptr<Locker>> OpenQuorumLocker(uint16_t port, int number) {
  const std::string owner = std::to_string(number);
  const std::string ms = std::to_string(Locker::kLeaseSeconds * 1000);
  return OpenLocker(port, Request{"LOCK.ACQUIRE", Locker::kName, owner, ms, "WAIT", ms},
                    Request{"LOCK.RELEASE", Locker::kName, owner}, 0);
}

Result<std::unique_ptr<Locker>> OpenSetNxLocker(uint16_t port, int number) {
  constexpr const char* kRelease =
      "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0";
  const std::string owner = std::to_string(number);
  const std::string ms = std::to_string(Locker::kLeaseSeconds * 1000);
  return OpenLocker(port, Request{"SET", Locker::kName, owner, "NX", "PX", ms},
                    Request{"EVAL", kRelease, "1", Locker::kName, owner}, 1);
}

}  // namespace holdfast
