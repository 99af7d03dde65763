#include "node/command/batch/gather.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/prefetch.h"
#include "node/command/client.h"
#include "node/command/runner.h"

namespace holdfast {
namespace {

// Takes back, all at once, the cache lines of a buffer that another core has read.
void PrefetchToWrite(const void* start, size_t size) {
  constexpr size_t kMaxBytes = 4096;
  const auto* bytes = static_cast<const char*>(start);
  for (size_t at = 0; at < std::min(size, kMaxBytes); at += kCacheLine) {
#ifdef __x86_64__
    // Every such processor accepts it, but GCC emits it only for a named one.
    asm volatile("prefetchw (%0)" : : "r"(bytes + at));
#else
    __builtin_prefetch(bytes + at, 1);
#endif
  }
}

// Joins the replies of the shares of one request that spans shards, and returns the time that they
// took, or their error.
Result<int64_t> JoinShares(const Batch::Step& step, std::span<ScatterPart> parts,
                           const uint8_t*& next_shard, Reply& reply) {
  constexpr size_t kOneElementHeader = std::string_view("*1\r\n").size();
  const Command& command = *step.command;
  const size_t count = (step.word_count - 1) / command.keys.step;
  if (command.scatter == Scatter::kElements) reply.Array(count);
  int64_t sum = 0;
  int64_t ns = 0;
  std::string_view error;
  for (size_t i = 0; i < count; ++i) {
    ScatterPart& part = parts[*next_shard++];
    Reply::Mark from = part.marks[part.next_share];
    const Reply::Mark to = part.marks[++part.next_share];
    ns += part.sections[part.sections_reached - 1].ns_per_share;
    const std::string_view bytes = part.reply.CopiedSince(from).substr(0, to.bytes - from.bytes);
    if (bytes.front() == '-') {
      error = bytes;
    } else if (command.scatter == Scatter::kElements) {
      from.bytes += kOneElementHeader;
      reply.Append(part.reply, from, to);
    } else if (int64_t one = 0; command.scatter == Scatter::kSum) {
      std::from_chars(bytes.data() + 1, bytes.data() + bytes.size(), one);
      sum += one;
    }
  }
  // The shares had one ticket, so all of them were refused.
  if (!error.empty()) return Error(error.substr(1, error.size() - 3));
  if (command.scatter == Scatter::kSum) reply.Integer(sum);
  if (command.scatter == Scatter::kAllOk) reply.Simple("OK");
  return ns;
}

}  // namespace

void Gather(Batch& batch, std::span<ScatterPart> parts, const uint8_t* share_shards,
            const ShardSet& ran_here) {
  Reply& reply = batch.reply();
  Client& client = batch.client();
  size_t executed = batch.size();
  Hold hold;
  for (const int shard : batch.needed_shards()) {
    ScatterPart& part = parts[shard];
    const size_t at = part.sections_reached - 1;
    const Section& section = part.sections[at];
    part.next_share = at == 0 ? 0 : part.sections[at - 1].end;
    executed = std::min(executed, section.runnable);
    client.report.commands += section.nested;
    hold.Add(section.hold);
    if (section.overflowed) reply.set_overflowed(true);
    // For the next scatter, as those below are for the next batch.
    if (!ran_here.Has(shard)) {
      PrefetchToWrite(part.shares.data() + part.next_share,
                      (section.end - part.next_share) * sizeof(Share));
    }
  }
  if (const Words& words = batch.words(); !ran_here.HasAll(batch.needed_shards())) {
    PrefetchToWrite(words.views.data(), std::span(words.views).size_bytes());
    if (words.unquoted.empty()) {
      PrefetchToWrite(words.views.front().data(), batch.steps().back().input_end);
    }
  }

  const ShardSet none;
  std::optional<Work> work;  // For counting the requests that span shards.
  for (const Batch::Step& step : batch.steps().first(executed)) {
    if (reply.overflowed()) break;
    if (step.shard != Batch::kSeveral) {
      ScatterPart& part = parts[*share_shards++];
      const Reply::Mark* from = &part.marks[part.next_share++];
      reply.Append(part.reply, from[0], from[1]);
      continue;
    }
    if (!work) work.emplace(client.worker, none, Ticket());
    Runner runner(client.dispatcher, *work);
    const Reply::Mark start = reply.mark();
    if (const Result<int64_t> ns = JoinShares(step, parts, share_shards, reply); ns.ok()) {
      runner.CountShares(client, *step.command, batch.ArgsOf(step), reply, *ns);
    } else {
      reply.Rewind(start);
      runner.Refuse(client, *step.command, ns.status(), reply);
    }
  }
  batch.Finish(executed, hold);
}

}  // namespace holdfast
