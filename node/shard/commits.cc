#include "node/shard/commits.h"

#include <future>

#include "node/commands/errors.h"
#include "node/node.h"
#include "node/shard/shard_worker.h"
#include "node/shard/work.h"
#include "replication/group.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kCommitTimeout = 10s;

}  // namespace

void Commits::Await(uint64_t epoch, uint64_t term, std::function<void(bool)> then) {
  ShardWorker& worker = node_.worker(0);
  worker.loop().Post([this, &worker, epoch, term, then = std::move(then)] {
    const uint64_t progress = node_.progress();
    // In this order: the mark passes the lost epochs of a term once the next begins.
    const bool committed = node_.marks().committed() >= epoch;
    if (terms_ != term) return then(false);
    if (committed) return then(true);
    worker.AwaitProgress([=, this] { Await(epoch, term, then); }, progress);
  });
}

void Commits::AfterWork(Work& work, std::function<void(bool)> then) {
  work.worker().WakeLogSoon();
  node_.group().SyncSoon();
  After(work.ticket().epoch, std::move(then));
}

Status Commits::Run(const std::function<Status(Work&)>& change) {
  const auto ran = std::make_shared<std::promise<Status>>();
  const auto committed = std::make_shared<std::promise<bool>>();
  std::future<Status> outcome = ran->get_future();
  std::future<bool> confirmation = committed->get_future();
  const auto attempt = [this, &change, committed](Work& work) -> Status {
    if (work.ticket().paused) {
      return Error(ErrorCode::kTryAgain, "TRYAGAIN The primary is handing over");
    }
    if (work.ticket().loading) return LoadingError();
    if (!work.ticket().leading) return ReadOnlyError();
    TRY(change(work));
    AfterWork(work, [committed](bool did) { committed->set_value(did); });
    return Ok();
  };
  node_.scheduler().Submit(nullptr, Job::Kind::kBorrow, node_.all_shards(),
                           [attempt, ran](Work& work) { ran->set_value(attempt(work)); });
  TRY(outcome.get());
  for (auto waited = 0ms; !stopping_ && waited < kCommitTimeout; waited += 50ms) {
    if (confirmation.wait_for(50ms) != std::future_status::ready) continue;
    if (confirmation.get()) return Ok();
    break;
  }
  return Unconfirmed();
}

Status Commits::Unconfirmed() {
  return Error(ErrorCode::kUnconfirmed,
               "TRYAGAIN The change was not confirmed, and may yet take effect");
}

}  // namespace holdfast
