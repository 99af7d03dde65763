#include "replication/membership/key_transfer.h"

#include <future>
#include <optional>
#include <utility>

#include "replication/membership/calls.h"
#include "replication/transport/wire.h"

namespace holdfast {
namespace {

using consensus::Index;
using namespace std::chrono_literals;

constexpr auto kTimeout = 10s;
// The asker reads the values only once it has applied the log up to them.
constexpr auto kCatchUpTimeout = 60s;

}  // namespace

// The values as they arrive. The link can be cancelled for as long as this exists.
class KeyTransfer::Incoming final : public KeyCopy {
 public:
  Incoming(KeyTransfer& owner, std::unique_ptr<Link> link) : owner_(owner), link_(std::move(link)) {
    const std::lock_guard lock(owner_.mutex_);
    owner_.link_ = link_.get();
  }
  Incoming(const Incoming&) = delete;
  Incoming& operator=(const Incoming&) = delete;
  ~Incoming() override {
    const std::lock_guard lock(owner_.mutex_);
    owner_.link_ = nullptr;
  }

  Link& link() const { return *link_; }
  Result<std::string> Next() override { return ReceiveWhole(*link_, kTimeout); }

 private:
  KeyTransfer& owner_;
  const std::unique_ptr<Link> link_;
};

bool KeyTransfer::CanAsk(consensus::NodeId member) const {
  const std::optional<Card> card = mesh_.ContactOf(member).card;
  return !card || IsPastFirstRelease(card->revision);
}

Result<KeySource::Fetched> KeyTransfer::Fetch(const LogView& view, std::string keys) {
  TRY(Greeted greeted,
      local_.DialMember(mesh_.ContactOf(view.leader).address, Purpose::kKeys, view.leader));
  auto incoming = std::make_unique<Incoming>(*this, std::move(greeted.link));
  asked_ = view.leader;
  if (stopping_ || driver_.view().leader != view.leader) return Error("the primary has changed");
  TRY(SendWhole(incoming->link(), keys, kTimeout));
  peer::Frame head;
  TRY(incoming->link().Receive(head, kTimeout));
  return Fetched{head.has().index(), std::move(incoming)};
}

void KeyTransfer::Observe(const LogView& view) {
  if (asked_ == consensus::kNobody || asked_ == view.leader) return;
  asked_ = consensus::kNobody;
  Cancel();
}

void KeyTransfer::AskToStop() {
  stopping_ = true;
  Cancel();
}

void KeyTransfer::Cancel() {
  const std::lock_guard lock(mutex_);
  if (link_ != nullptr) link_->Cancel();
}

Status KeyTransfer::Serve(Link& link) {
  TRY(std::string keys, ReceiveWhole(link, kTimeout));
  const consensus::Term term = driver_.view().term;
  const auto deposed = [term](const LogView& view) { return !view.leading || view.term != term; };
  // Having been elected, it may still be applying its log.
  driver_.Await([&](const LogView& view) { return deposed(view) || primary_.active(); }, kTimeout);

  const auto promise = std::make_shared<std::promise<std::optional<Index>>>();
  auto cut = promise->get_future();
  TRY(const std::shared_ptr<KeyCopy> copy,
      primary_.CopyAtNextCut(std::move(keys),
                             [promise](std::optional<Index> at) { promise->set_value(at); }));
  const std::optional<Index> index =
      cut.wait_for(kTimeout) == std::future_status::ready ? cut.get() : std::nullopt;
  // In a later term, another entry may commit under that index.
  bool committed = false;
  const auto decided = [&](const LogView& view) {
    committed = !deposed(view) && view.commit >= *index;
    return committed || deposed(view);
  };
  if (!index || !driver_.Await(decided, kTimeout) || !committed) {
    return Error("the primary could not commit a copy of the keys");
  }

  peer::Frame frame;
  *frame.mutable_has() = ToWire(consensus::Position{*index, term});
  TRY(link.Send(frame, kTimeout));
  for (bool more = true; more;) {
    TRY(const std::string chunk, copy->Next());
    more = !chunk.empty();
    TRY(SendWhole(link, chunk, kCatchUpTimeout));
  }
  // Until the asker has read it all, and closes the link.
  static_cast<void>(link.Receive(frame, kCatchUpTimeout));
  return Ok();
}

}  // namespace holdfast
