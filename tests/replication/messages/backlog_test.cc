#include "replication/messages/backlog.h"

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/random.h"

namespace holdfast {
namespace {

using consensus::Time;
using namespace std::chrono_literals;

Packet Numbered(uint64_t number, Time at, Time previous_at, size_t size) {
  static std::map<size_t, std::shared_ptr<const std::string>> data;
  if (!data.contains(size)) data[size] = std::make_shared<const std::string>(size, 'x');
  return {.stream = 7, .number = number, .at = at, .previous_at = previous_at, .data = data[size]};
}

TEST(PacketBacklog, EveryPacketIsDeliveredOnceAndInOrderOrReportedAsMissed) {
  constexpr std::array kSizes = {size_t{10}, size_t{300} << 10, size_t{9} << 20};
  size_t reported = 0;
  for (uint64_t seed = 1; seed <= 200; ++seed) {
    Random random(seed);
    PacketBacklog backlog;
    StreamHeads receiver;
    std::vector<Time> sent;
    size_t accounted = 0;
    Time now = 1s;
    const auto exchange = [&](bool acknowledge) {
      backlog.Add(1);
      const PacketBacklog::Slice slice = backlog.Read(1);
      for (const Packet& packet : slice.packets) {
        const StreamHeads::Verdict verdict = receiver.Advance(packet);
        for (; verdict.missed_until && accounted < sent.size() &&
               sent[accounted] <= *verdict.missed_until;
             ++accounted) {
          ++reported;
        }
        if (verdict.fresh && packet.kind == Packet::Kind::kMessages) {
          EXPECT_EQ(packet.number, accounted++) << "seed " << seed;
        }
      }
      if (acknowledge) backlog.Acknowledge(1, slice.end);
    };
    for (int step = 0; step < 300; ++step) {
      now += random.Next() % 50 == 0 ? Time(40s) : 1ms;
      if (const uint64_t draw = random.Next() % 20; draw < 14) {
        backlog.Push(Numbered(sent.size(), now, sent.empty() ? Time() : sent.back(),
                              kSizes[random.Next() % kSizes.size()]),
                     now);
        sent.push_back(now);
      } else if (draw < 19) {
        exchange(/*acknowledge=*/draw < 17);
      } else {
        backlog.Remove(1);
      }
      backlog.Trim(now);
    }
    for (exchange(true); backlog.WaitsFor(1);) exchange(true);
    EXPECT_EQ(accounted, sent.size()) << "seed " << seed;
  }
  EXPECT_GT(reported, 0);
}

TEST(PacketBacklog, APacketBeyondTheLimitDisplacesNoOther) {
  PacketBacklog backlog;
  backlog.Add(1);
  for (const size_t size : {size_t{1}, size_t{100} << 20, size_t{2}}) {
    backlog.Push(Numbered(size, 1s, 1s, size), 1s);
  }
  const PacketBacklog::Slice slice = backlog.Read(1);
  ASSERT_EQ(slice.packets.size(), 2);
  EXPECT_EQ(slice.packets[0].bytes().size(), 1);
  EXPECT_FALSE(slice.complete);
}

TEST(PacketBacklog, AHugePacketWaitsBrieflyForAReceiverThatHasJustJoined) {
  for (const Time joined : {Time(1100ms), Time(3s)}) {
    PacketBacklog backlog;
    backlog.Push(Numbered(1, 1s, 1s, size_t{5} << 20), 1s);
    backlog.Trim(joined);
    backlog.Add(1);
    EXPECT_EQ(backlog.Read(1).packets.at(0).kind == Packet::Kind::kMessages, joined < 2s);
  }
}

TEST(PacketBacklog, AGapOutlastsItsPacket) {
  PacketBacklog backlog;
  backlog.Push(GapUntil(5s, MessageReach::kGroup, "later"), 6s);
  backlog.Push(GapUntil(2s, MessageReach::kGroup, "earlier"), 6s);
  backlog.Trim(1h);
  backlog.Add(1);
  const PacketBacklog::Slice slice = backlog.Read(1);
  ASSERT_EQ(slice.packets.size(), 1);
  EXPECT_EQ(slice.packets[0].at, 5s);
}

}  // namespace
}  // namespace holdfast
