#include "tools/benchmark/shard_load/scripted_client.h"

#include "node/engine/shard_worker.h"
#include "node/net/connection_pool.h"
#include "node/net/socket.h"
#include "tools/benchmark/pattern.h"

namespace holdfast {
namespace {

class ScriptedSocket final : public Socket {
 public:
  ScriptedSocket(EventLoop& loop, ClientScript& script) : loop_(loop), script_(script) {
    BeginNext();
  }
  ScriptedSocket(const ScriptedSocket&) = delete;
  ScriptedSocket& operator=(const ScriptedSocket&) = delete;
  ~ScriptedSocket() override {
    if (outcome_.ok() && !leaving_) outcome_ = Error("the server closed a connection");
    std::exchange(script_.ended, nullptr)(std::move(outcome_));
  }

  void Read(std::span<char> buffer, std::shared_ptr<Handler> handler) override {
    buffer_ = buffer;
    reader_ = std::move(handler);
    Offer();
  }

  // Its next bytes are never far off.
  void CancelRead() override {}

  std::optional<size_t> Write(std::span<const std::string_view> pieces) override {
    size_t written = 0;
    for (const std::string_view piece : pieces) {
      std::string_view wrong = piece;
      Match(wrong, awaited_);
      if (!wrong.empty()) {
        outcome_ = WrongReply(piece, piece.size() - wrong.size());
        // A connection runs what it receives until its input ends.
        unsent_ = {};
        leaving_ = true;
        Offer();
        return std::nullopt;
      }
      written += piece.size();
    }
    if (awaited_.empty()) {
      script_.answered.store(begun_, std::memory_order_relaxed);
      BeginNext();
      Offer();
    }
    return written;
  }

  // Write takes everything, so nobody has to wait.
  void AwaitWritable(std::shared_ptr<Handler> /*handler*/) override { INVARIANT(false); }

  void Close() override {
    if (reader_ != nullptr) loop_.Post([reader = std::move(reader_)] { reader->OnRead(0); });
  }

 private:
  void BeginNext() {
    const std::vector<Pipeline>& pipelines = script_.pipelines;
    leaving_ = script_.stopped || (!script_.repeats && begun_ == pipelines.size());
    if (leaving_) return;
    const Pipeline& next = pipelines[begun_++ % pipelines.size()];
    unsent_ = next.requests;
    awaited_ = next.replies;
  }

  void Offer() {
    if (reader_ == nullptr || (unsent_.empty() && !leaving_)) return;
    // The connection owns this socket, and so keeps it alive.
    loop_.Post([this, reader = std::move(reader_)] {
      const size_t size = unsent_.copy(buffer_.data(), buffer_.size());
      unsent_.remove_prefix(size);
      reader->OnRead(size);
    });
  }

  EventLoop& loop_;
  ClientScript& script_;
  uint64_t begun_ = 0;
  std::string_view unsent_;
  std::string_view awaited_;
  std::span<char> buffer_;
  std::shared_ptr<Handler> reader_;
  bool leaving_ = false;
  Status outcome_;
};

}  // namespace

void StartScriptedClient(ConnectionPool& pool, ClientScript& script) {
  EventLoop& loop = pool.worker().loop();
  loop.Post([&pool, &loop, &script] {
    pool.Open(std::make_unique<ScriptedSocket>(loop, script), {.loopback = true}, false);
  });
}

}  // namespace holdfast
