#include <hiredis/hiredis.h>

#include <string>
#include <utility>
#include <vector>

#include "tools/benchmark/lock_load/locker.h"

namespace holdfast {
namespace {

using Request = std::vector<std::string>;

// Repeats one request until its answer is not null, and releases with another.
class RespLocker final : public Locker {
 public:
  RespLocker(uint16_t port, Request acquire, Request release, int64_t released)
      : context_(redisConnect("127.0.0.1", port), redisFree),
        acquire_(std::move(acquire)),
        release_(std::move(release)),
        released_(released) {}

  Status Acquire() override {
    for (;;) {
      TRY(const Reply reply, Call(acquire_));
      if (reply->type != REDIS_REPLY_NIL) return Ok();
    }
  }
  Status Release() override {
    TRY(const Reply reply, Call(release_));
    return reply->integer == released_ ? Ok() : Error("a release did not free the lock");
  }

 private:
  using Reply = std::unique_ptr<redisReply, void (*)(void*)>;

  Result<Reply> Call(const Request& request) {
    std::vector<const char*> words;
    for (const std::string& word : request) words.push_back(word.c_str());
    Reply reply(static_cast<redisReply*>(redisCommandArgv(
                    context_.get(), static_cast<int>(words.size()), words.data(), nullptr)),
                freeReplyObject);
    if (reply == nullptr) return Error(context_->errstr);
    if (reply->type == REDIS_REPLY_ERROR) return Error(reply->str);
    return reply;
  }

  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  Request acquire_;
  Request release_;
  int64_t released_;  // The answer to a release that has worked.
};

}  // namespace

Result<std::unique_ptr<Locker>> OpenQuorumLocker(uint16_t port, int number) {
  const std::string owner = std::to_string(number);
  const std::string ms = std::to_string(Locker::kLeaseSeconds * 1000);
  return std::make_unique<RespLocker>(port,
                                      Request{"LOCK.ACQUIRE", Locker::kName, owner, ms, "WAIT", ms},
                                      Request{"LOCK.RELEASE", Locker::kName, owner}, 0);
}

Result<std::unique_ptr<Locker>> OpenSetNxLocker(uint16_t port, int number) {
  constexpr const char* kRelease =
      "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0";
  const std::string owner = std::to_string(number);
  const std::string ms = std::to_string(Locker::kLeaseSeconds * 1000);
  return std::make_unique<RespLocker>(port, Request{"SET", Locker::kName, owner, "NX", "PX", ms},
                                      Request{"EVAL", kRelease, "1", Locker::kName, owner}, 1);
}

}  // namespace holdfast
