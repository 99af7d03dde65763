#include "tests/node/engine/simulation/memory_stream.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "tests/node/engine/simulation/simulated_runtime.h"

namespace holdfast::simulation {

class MemoryStream::ServerSocket final : public Socket {
 public:
  explicit ServerSocket(std::shared_ptr<MemoryStream> stream) : stream_(std::move(stream)) {}

  void Read(std::span<char> buffer, std::shared_ptr<Handler> handler) override {
    stream_->buffer_ = buffer;
    stream_->reader_ = std::move(handler);
    stream_->CompleteRead();
  }

  void CancelRead() override {
    if (stream_->reader_ == nullptr) return;
    stream_->loop_.Post([reader = std::move(stream_->reader_)] { reader->OnReadCancelled(); });
  }

  std::optional<size_t> Write(std::span<const std::string_view> pieces) override {
    if (stream_->receiver_ == nullptr) return std::nullopt;
    std::string bytes;
    for (const std::string_view piece : pieces) bytes += piece;
    if (stream_->dice_.OneIn(20)) bytes.resize(stream_->dice_.Below(bytes.size()));
    stream_->receiver_->Received(bytes);
    stream_->runtime_.MayPreempt();
    return bytes.size();
  }

  void AwaitWritable(std::shared_ptr<Handler> handler) override {
    stream_->loop_.Post([writer = std::move(handler)] { writer->OnWritable(); });
  }

  void Close() override {
    Receiver* receiver = stream_->receiver_;
    stream_->unread_.clear();
    stream_->HangUp();
    if (receiver != nullptr) receiver->Closed();
  }

 private:
  const std::shared_ptr<MemoryStream> stream_;
};

std::unique_ptr<Socket> MemoryStream::MakeServerSocket() {
  return std::make_unique<ServerSocket>(shared_from_this());
}

void MemoryStream::Send(std::string_view bytes) {
  unread_ += bytes;
  CompleteRead();
}

void MemoryStream::HangUp() {
  receiver_ = nullptr;
  CompleteRead();
}

void MemoryStream::CompleteRead() {
  if (reader_ == nullptr || (unread_.empty() && receiver_ != nullptr)) return;
  // The reader owns the socket, which keeps this alive.
  loop_.Post([this, reader = std::move(reader_)] {
    size_t size = std::min(unread_.size(), buffer_.size());
    if (size != 0 && dice_.OneIn(8)) size = 1 + dice_.Below(size);
    unread_.erase(0, unread_.copy(buffer_.data(), size));
    reader->OnRead(size);
  });
}

}  // namespace holdfast::simulation
