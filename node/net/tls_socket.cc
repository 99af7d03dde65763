#include "node/net/tls_socket.h"

#include <array>
#include <optional>
#include <utility>

#include "base/tls/session.h"

namespace holdfast {
namespace {

// The shard's other clients get their turn after this much has been encrypted or decrypted.
constexpr size_t kTurnBytes = size_t{256} << 10;

// Fills `record` from the pieces, leaving out their first `skip` bytes.
std::string_view Gather(std::span<const std::string_view> pieces, size_t skip,
                        std::span<char> record) {
  size_t size = 0;
  for (const std::string_view piece : pieces) {
    if (skip >= piece.size()) {
      skip -= piece.size();
    } else {
      size += piece.copy(record.data() + size, record.size() - size, std::exchange(skip, 0));
    }
  }
  return {record.data(), size};
}

class TlsSocket final : public Socket {
 public:
  TlsSocket(AsioLoop& loop, std::unique_ptr<Descriptor> descriptor,
            std::shared_ptr<TlsSession> session)
      : loop_(loop), descriptor_(std::move(descriptor)), session_(std::move(session)) {}

  void Read(std::span<char> buffer, std::shared_ptr<Handler> handler) override {
    cancelled_ = false;
    auto fill = [this, buffer, handler = std::move(handler)] { Fill(buffer, handler); };
    if (input_ended_ || session_->has_unread()) return loop_.Post(std::move(fill));
    descriptor_->Await(false, std::move(fill));
  }

  void CancelRead() override {
    cancelled_ = true;
    descriptor_->Cancel();
  }

  // A record that the kernel took only part of counts as unwritten. The caller offers its bytes
  // again, which is what OpenSSL needs, and does not close the socket before they have gone.
  std::optional<size_t> Write(std::span<const std::string_view> pieces) override {
    if (closed_) return std::nullopt;
    std::array<char, TlsSession::kRecordBytes> record;  // NOLINT(*-member-init)
    size_t written = 0;
    while (written < kTurnBytes) {
      const std::string_view bytes = Gather(pieces, written, record);
      if (bytes.empty()) break;
      const TlsSession::Progress progress = session_->Write(bytes);
      if (!progress.ok() || *progress == 0) return std::nullopt;
      if (!progress->has_value()) break;
      written += progress->value_or(0);
    }
    return written;
  }

  void AwaitWritable(std::shared_ptr<Handler> handler) override {
    descriptor_->Await(true, [handler = std::move(handler)] { handler->OnWritable(); });
  }

  void Close() override {
    if (std::exchange(closed_, true)) return;
    input_ended_ = true;
    session_->Finish();
    descriptor_->Close();
  }

 private:
  void Fill(std::span<char> buffer, const std::shared_ptr<Handler>& handler) {
    size_t filled = 0;
    while (!input_ended_ && filled < buffer.size() && filled < kTurnBytes) {
      const TlsSession::Progress progress = session_->Read(buffer.subspan(filled));
      input_ended_ = !progress.ok() || *progress == 0;
      if (input_ended_ || !progress->has_value()) break;
      filled += progress->value_or(0);
      // After a short record, another system call would most likely find nothing.
      if (*progress != TlsSession::kRecordBytes && !session_->has_unread()) break;
    }
    if (filled != 0 || input_ended_) return handler->OnRead(filled);
    if (cancelled_) return handler->OnReadCancelled();
    descriptor_->Await(session_->wants_to_write(),
                       [this, buffer, handler] { Fill(buffer, handler); });
  }

  AsioLoop& loop_;
  const std::unique_ptr<Descriptor> descriptor_;
  const std::shared_ptr<TlsSession> session_;
  bool cancelled_ = false;
  bool input_ended_ = false;
  bool closed_ = false;
};

}  // namespace

std::unique_ptr<Socket> AdoptTlsSocket(AsioLoop& loop, const Endpoints& endpoints,
                                       int keepalive_seconds, std::shared_ptr<TlsSession> session) {
  std::unique_ptr<Descriptor> descriptor = WatchDescriptor(loop, endpoints, keepalive_seconds);
  if (descriptor == nullptr) return nullptr;
  return std::make_unique<TlsSocket>(loop, std::move(descriptor), std::move(session));
}

}  // namespace holdfast
