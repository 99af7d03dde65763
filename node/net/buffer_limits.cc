#include "node/net/buffer_limits.h"

#include <utility>

#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/config/settings.h"
#include "node/engine/shard_worker.h"
#include "node/net/input_buffer.h"
#include "node/net/output_queue.h"

namespace holdfast {
namespace {

constexpr size_t kBacklogBytes = size_t{1} << 20;
// The same once the client has sent its last byte, and may never read.
constexpr size_t kLastBacklogBytes = size_t{64} << 20;
constexpr size_t kGuestInputBytes = size_t{1} << 20;
constexpr size_t kReportStep = size_t{16} << 10;

}  // namespace

bool BufferLimits::InputPassed() const {
  const size_t limit = client_.authenticated ? client_.worker.settings()->client_query_buffer_limit
                                             : kGuestInputBytes;
  if (input_.unread().size() + client_.report.queued_bytes <= limit) return false;
  client_.stats.Add(Counter::kInputLimitCloses);
  LogClosing(client_, "its pending requests passed client-query-buffer-limit");
  return true;
}

bool BufferLimits::MessagesPassed(size_t staged) const {
  const uint64_t limit = output_limit().hard_bytes;
  const bool listens =
      client_.subscriptions.any() || client_.monitoring || client_.report.redirect >= 0;
  if (!listens || limit == 0 || output_.size() + staged <= limit) return false;
  NoteOutputPassed("its unread messages passed client-output-buffer-limit");
  return true;
}

bool BufferLimits::SoftLimitPassed() {
  const int64_t now = client_.worker.coarse_ms();
  const OutputLimit limit = output_limit();
  if (limit.soft_bytes == 0 || output_.size() <= limit.soft_bytes) {
    over_soft_limit_ms_ = 0;
  } else if (over_soft_limit_ms_ == 0) {
    over_soft_limit_ms_ = now;
  } else if ((now - over_soft_limit_ms_) / 1000 >= limit.soft_seconds) {
    NoteOutputPassed("its unread replies stayed above the soft client-output-buffer-limit");
    return true;
  }
  return false;
}

void BufferLimits::NoteReplyPassed() const {
  NoteOutputPassed("a reply passed client-output-buffer-limit");
}

void BufferLimits::NoteOutputPassed(const char* why) const {
  client_.stats.Add(Counter::kOutputLimitCloses);
  LogClosing(client_, why);
}

const OutputLimit& BufferLimits::output_limit() const {
  const OutputLimits& limits = client_.worker.settings()->client_output_buffer_limit;
  return client_.subscriptions.any() ? limits.pubsub : limits.normal;
}

bool BufferLimits::Backlogged(bool input_ended) const {
  if (output_.size() < kBacklogBytes) return false;
  if (!input_ended) return true;
  // Well below the limit at which clients are closed, with their requests.
  const uint64_t limit = ClientMemoryLimit(*client_.worker.settings());
  return output_.size() >= kLastBacklogBytes || (limit != 0 && output_.size() >= limit / 8);
}

void BufferLimits::Report() {
  Client::Report& report = client_.report;
  report.input_size = input_.unread().size();
  report.input_capacity = input_.capacity();
  report.output_size = output_.size();
  report.output_chunks = output_.size() == 0 ? 0 : output_.chunks();
  report.bytes_out = output_.sent();

  const size_t bytes = report.memory() / kReportStep * kReportStep;
  if (bytes == reported_bytes_) return;
  const size_t former = std::exchange(reported_bytes_, bytes);
  const uint64_t total =
      client_.worker.engine().memory().AddBuffers(static_cast<int64_t>(bytes - former));
  if (const uint64_t limit = bytes > former ? ClientMemoryLimit(*client_.worker.settings()) : 0;
      limit != 0 && total > limit) {
    client_.stats.Add(Counter::kEvictedClients, client_.dispatcher.clients().Shed(limit));
  }
}

void BufferLimits::ReportFreed() {
  if (reported_bytes_ == 0) return;
  MemoryLimit& memory = client_.worker.engine().memory();
  memory.AddBuffers(-static_cast<int64_t>(std::exchange(reported_bytes_, 0)));
  memory.RecountBuffers();
}

}  // namespace holdfast
