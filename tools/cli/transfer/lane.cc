#include "tools/cli/transfer/lane.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <thread>

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;

// No server's limit on an argument is lower.
constexpr size_t kMaxArgumentBytes = 1 << 20;
constexpr auto kRenewalInterval = std::chrono::milliseconds(kImportLeaseMs / 30);

}  // namespace

bool IsPassing(const Status& error) {
  using enum ErrorCode;
  return error.Is(kReadOnly, kLoading, kNoPrimary, kBusy, kMoved, kTryAgain, kClusterDown);
}

std::string_view ImportBatch::Operation(size_t position) const {
  const size_t end = position + 1 < places.size() ? places[position + 1].offset : bytes.size();
  return std::string_view(bytes).substr(places[position].offset, end - places[position].offset);
}

void ImportBatch::Append(const ImportBatch& other, size_t first) {
  for (size_t position = first; position < other.places.size(); ++position) {
    places.push_back({bytes.size(), other.places[position].slot});
    bytes += other.Operation(position);
  }
}

bool Lane::NeedsRenewal(std::chrono::steady_clock::time_point now) const {
  return step_ != 0 && now - sent_at_ > kRenewalInterval;
}

void Lane::Send(ImportBatch batch, bool mirroring) {
  sent_ = std::move(batch);
  mirroring_ = mirroring;
  ++step_;
  busy_ = true;
  sent_at_ = std::chrono::steady_clock::now();
  transmitted_ = Transmit();
}

void Lane::Release() {
  if (!connection_ || connection_->broken() || (busy_ && !Answer().ok())) return;
  Send({}, false);
  (void)Answer();
}

Status Lane::Transmit() {
  if (!connection_) {
    TRY(const Remote primary, PrimaryOf(owner_));
    TRY(connection_, primary.Connect(kImportPatience / 3));
  }
  std::string_view rest = sent_.bytes;
  for (; rest.size() > kMaxArgumentBytes; rest.remove_prefix(kMaxArgumentBytes)) {
    const std::array<std::string_view, 3> request{"HOLDFAST", "IMPORT-STAGE",
                                                  rest.substr(0, kMaxArgumentBytes)};
    TRY(connection_->Send(request));
    TRY(connection_->Receive());
  }
  const std::string step = std::to_string(step_);
  const std::array<std::string_view, 6> request{
      "HOLDFAST", "IMPORT", import_, step, mirroring_ ? "MIRROR" : "LOAD", rest};
  return connection_->Send(request);
}

Result<Value> Lane::Answer() {
  TRY(transmitted_);
  return connection_->Receive();
}

Result<ImportOutcome> Lane::Await() {
  // A huge value takes the group a while.
  const auto deadline =
      std::chrono::steady_clock::now() + kImportPatience + 1s * (sent_.bytes.size() >> 20);
  while (true) {
    const Result<Value> answer = Answer();
    if (answer.ok()) {
      busy_ = false;
      TRY(ImportOutcome outcome, ImportOutcome::Decode(answer->text));
      if (outcome.ran > sent_.places.size()) return Error("the answer is for another batch");
      return outcome;
    }
    const Status& error = answer.status();
    const bool refused = connection_ && !connection_->broken() && !IsPassing(error);
    if (refused || std::chrono::steady_clock::now() > deadline) {
      connection_.reset();
      return error.Within("the target takes no more");
    }
    connection_.reset();
    std::this_thread::sleep_for(50ms);
    transmitted_ = Transmit();
  }
}

}  // namespace holdfast::cli
