#include "tools/cli/transfer/replica_link.h"

#include <fmt/core.h>

#include <array>
#include <sstream>

#include "base/text/number.h"
#include "base/text/printable.h"

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Phase = ReplicaLink::State::Phase;

// Redis's own default. A source that is idle sends something every 10 s.
constexpr auto kSilence = 60s;
constexpr size_t kMaxLineBytes = 4096;
constexpr size_t kEndMarkBytes = 40;

Status Unexpected(std::string_view line) {
  return Error(fmt::format("it answered PSYNC with {}", Printable(line, 200)));
}

}  // namespace

ReplicaLink::ReplicaLink(Remote source, Spool& spool)
    : source_(std::move(source)),
      spool_(spool),
      state_{.address = source_.address},
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

ReplicaLink::State ReplicaLink::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void ReplicaLink::MoveTo(const HostPort& address) {
  Update([&](State& state) { state.address = address; });
}

void ReplicaLink::Run(const std::stop_token& stop) {
  stop_ = stop;
  while (!stop.stop_requested() && state().failure.ok()) {
    const Status ended = Session();
    connection_.reset();
    input_.clear();
    Update([&](State& state) {
      state.phase = Phase::kDown;
      state.why_down = Printable(ended.message(), 300);
      if (!accepted_ && state.failure.ok()) {
        state.failure = Error(fmt::format("{}: {}", FormatHostPort(dialed_), state.why_down));
      }
    });
    if (!stop.stop_requested() && state().address == dialed_) std::this_thread::sleep_for(250ms);
  }
}

Status ReplicaLink::Session() {
  dialed_ = state().address;
  TRY(connection_, source_.At(dialed_).Connect(10s));
  const std::vector<std::string> abilities{"REPLCONF", "capa", "eof", "capa", "psync2"};
  TRY(connection_->Call(abilities));
  // Valkey sends field expiries only to a replica of this version. Redis answers with an error.
  const std::vector<std::string> version{"REPLCONF", "version", "9.1.0"};
  const Result<Value> answer = connection_->Call(version);
  if (connection_->broken()) return answer.status();
  TRY(Synchronise());
  return Stream();
}

Status ReplicaLink::Synchronise() {
  const State known = state();
  const std::string next = std::to_string(known.offset + 1);
  const bool fresh = known.history.empty();
  const std::array<std::string_view, 3> request{"PSYNC",
                                                fresh ? "?" : std::string_view(known.history),
                                                fresh ? "-1" : std::string_view(next)};
  TRY(connection_->Send(request));
  heard_at_ = Clock::now();
  TRY(const std::string line, Line());
  std::istringstream words(line);
  std::string verdict;
  std::string history;
  uint64_t offset = 0;
  words >> verdict >> history;
  if (verdict == "+CONTINUE" && !fresh) {
    Update([&](State& state) {
      if (!history.empty()) state.history = history;
      ++state.resumptions;
    });
    return Ok();
  }
  if (verdict != "+FULLRESYNC" || !(words >> offset)) return Unexpected(line);

  accepted_ = true;
  Update([](State& state) {
    state.phase = Phase::kAwaitingSnapshot;
    state.snapshot_bytes = 0;
  });
  Result<std::unique_ptr<File>> file = File::Scratch(spool_.folder());
  TRY(Stored(file.status()));
  TRY(ReceiveSnapshot(**file));
  applied_ = 0;
  spool_.Restart({*std::move(file), offset, known.snapshots + 1});
  Update([&](State& state) {
    state.history = history;
    state.offset = offset;
    ++state.snapshots;
  });
  return Ok();
}

// From a file, it comes after its size. Straight from memory, it comes between two copies of a
// mark.
Status ReplicaLink::ReceiveSnapshot(File& file) {
  TRY(const std::string line, Line());
  const std::string mark = line.starts_with("$EOF:") ? line.substr(5) : "";
  const int64_t size = line.starts_with('$') ? ParseInteger(line.substr(1)).value_or(-1) : -1;
  if (mark.empty() ? size < 0 : mark.size() != kEndMarkBytes) return Unexpected(line);
  while (true) {
    const size_t end = mark.empty() ? size - file.size() : input_.find(mark);
    const bool ends = end <= input_.size();
    const size_t certain = ends ? end : input_.size() - std::min(input_.size(), mark.size());
    TRY(Stored(file.Append(std::string_view(input_).substr(0, certain))));
    input_.erase(0, ends ? end + mark.size() : certain);
    if (ends) return Ok();
    Update([&](State& state) { state.snapshot_bytes = file.size(); });
    TRY(Poll());
  }
}

Status ReplicaLink::Stream() {
  Update([](State& state) { state.phase = Phase::kStreaming; });
  uint64_t told = 0;
  Clock::time_point tell_at = Clock::now();
  while (true) {
    if (!input_.empty()) {
      TRY(Stored(spool_.Append(input_)));
      Update([&](State& state) { state.offset += input_.size(); });
      input_.clear();
    }
    if (told != applied_ || Clock::now() >= tell_at) {
      told = applied_;
      tell_at = Clock::now() + 250ms;
      const std::string offset = std::to_string(told);
      TRY(connection_->Send(std::array<std::string_view, 3>{"REPLCONF", "ACK", offset}));
    }
    TRY(Poll());
  }
}

Status ReplicaLink::Poll() {
  if (stop_.stop_requested()) return Error("stopped");
  if (state().address != dialed_) return Error("it is no longer the primary");
  std::array<char, 64 << 10> buffer;
  TRY(const size_t count,
      connection_->AwaitReply(20ms) ? connection_->ReceiveBytes(buffer) : size_t{0});
  input_.append(buffer.data(), count);
  if (count != 0) heard_at_ = Clock::now();
  return Clock::now() - heard_at_ < kSilence ? Ok() : Error("it has fallen silent");
}

Result<std::string> ReplicaLink::Line() {
  while (true) {
    input_.erase(0, input_.find_first_not_of('\n'));
    if (const size_t end = input_.find("\r\n"); end != std::string::npos) {
      std::string line = input_.substr(0, end);
      input_.erase(0, end + 2);
      return line;
    }
    if (input_.size() > kMaxLineBytes) return Unexpected(input_);
    TRY(Poll());
  }
}

Status ReplicaLink::Stored(Status status) {
  if (!status.ok()) Update([&](State& state) { state.failure = status; });
  return status;
}

}  // namespace holdfast::cli
