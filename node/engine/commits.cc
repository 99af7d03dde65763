#include "node/engine/commits.h"

#include <future>

#include "node/engine/engine.h"
#include "node/engine/shard_worker.h"
#include "node/engine/work.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kCommitTimeout = 10s;

}  // namespace

void Commits::After(const Hold& hold, std::function<void(bool)> then) {
  ShardWorker& worker = engine_.worker(0);
  worker.loop().Post([this, &worker, hold, then = std::move(then)] {
    const uint64_t progress = engine_.progress();
    const Fate fate = engine_.marks().FateOf(hold);
    if (fate != Fate::kPending) return then(fate == Fate::kCommitted);
    worker.AwaitProgress([=, this] { After(hold, then); }, progress);
  });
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
    After(work.HoldForCommit(), [committed](bool did) { committed->set_value(did); });
    return Ok();
  };
  engine_.scheduler().Submit(nullptr, Job::Kind::kBorrow, engine_.all_shards(),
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
