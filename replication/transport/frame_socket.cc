#include "replication/transport/frame_socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "base/byte_order.h"
#include "proto/peer.pb.h"
#include "replication/transport/network.h"

namespace holdfast {
namespace {

constexpr size_t kSizeBytes = 4;

}  // namespace

bool FrameSocket::AwaitConnection() {
  // Nothing says that shutdown ends an attempt to connect.
  constexpr int kLookEveryMs = 20;
  pollfd polled{socket_.fd(), POLLOUT, 0};
  for (int ready = 0; ready <= 0;) {
    ready = ::poll(&polled, 1, kLookEveryMs);
    if (cancelled_ || (ready < 0 && errno != EINTR)) return false;
  }
  const int flags = ::fcntl(socket_.fd(), F_GETFL);
  return polled.revents == POLLOUT && ::fcntl(socket_.fd(), F_SETFL, flags & ~O_NONBLOCK) == 0;
}

bool FrameSocket::ExchangeOpenings() {
  unsent_ = kOpening;
  return SendQueued(0) && Fill(kOpening.size()) && Take(kOpening.size()) == kOpening;
}

bool FrameSocket::Write(const peer::Frame& frame) {
  Queue(frame);
  return SendQueued(0);
}

bool FrameSocket::TryWrite(const peer::Frame& frame) {
  if (!unsent_.empty()) return false;
  Queue(frame);
  return SendQueued(MSG_DONTWAIT);
}

void FrameSocket::Queue(const peer::Frame& frame) {
  AppendLittleEndian(unsent_, frame.ByteSizeLong(), kSizeBytes);
  frame.AppendToString(&unsent_);
}

bool FrameSocket::SendQueued(int flags) {
  // The first send after the other side has closed would succeed, and be lost.
  pollfd ended{socket_.fd(), POLLRDHUP, 0};
  if (::poll(&ended, 1, 0) > 0) return false;
  size_t sent = 0;
  while (sent < unsent_.size()) {
    const ssize_t more =
        ::send(socket_.fd(), unsent_.data() + sent, unsent_.size() - sent, flags | MSG_NOSIGNAL);
    if (more < 0 && errno != EINTR) break;
    if (more > 0) sent += more;
  }
  unsent_.erase(0, sent);
  if (unsent_.capacity() > buffer_.size()) unsent_.shrink_to_fit();
  return unsent_.empty();
}

bool FrameSocket::Read(peer::Frame* frame) {
  if (cancelled_ || !Fill(kSizeBytes)) return false;
  const size_t size = LittleEndian(Take(kSizeBytes));
  if (size > kMaxFrameBytes) return false;
  if (size <= buffer_.size()) {
    return Fill(size) && frame->ParseFromArray(Take(size).data(), static_cast<int>(size));
  }
  // Its pages are touched only as the bytes arrive.
  const auto whole = std::make_unique_for_overwrite<char[]>(size);
  for (size_t have = std::exchange(unread_, {}).copy(whole.get(), size); have < size;) {
    const size_t more = ReceiveSome({whole.get() + have, size - have});
    if (more == 0) return false;
    have += more;
  }
  return frame->ParseFromArray(whole.get(), static_cast<int>(size));
}

bool FrameSocket::Fill(size_t size) {
  while (unread_.size() < size) {
    const size_t have = unread_.size();
    if (have != 0) std::memmove(buffer_.data(), unread_.data(), have);
    const size_t more = ReceiveSome(std::span(buffer_).subspan(have));
    unread_ = {buffer_.data(), have + more};
    if (more == 0) return false;
  }
  return true;
}

std::string_view FrameSocket::Take(size_t size) {
  return std::exchange(unread_, unread_.substr(size)).substr(0, size);
}

size_t FrameSocket::ReceiveSome(std::span<char> room) {
  while (true) {
    const ssize_t size = ::recv(socket_.fd(), room.data(), room.size(), 0);
    if (size >= 0) return size;
    if (errno != EINTR) return 0;
  }
}

void FrameSocket::TryCancel() {
  cancelled_ = true;
  ::shutdown(socket_.fd(), SHUT_RDWR);
}

}  // namespace holdfast
