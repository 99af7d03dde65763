// Three members over real gRPC on loopback, with what a test of processes cannot arrange: disks
// that stall, fail or lose power, and a recorded handshake.
#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include <array>
#include <thread>

#include "proto/peer.pb.h"
#include "replication/group.h"
#include "replication/transport/handshake.h"
#include "tests/replication/map_machine.h"
#include "tests/storage/durable/faulty_disk.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;
using State = MapMachine::State;

constexpr int kPeerPortOffset = 10000;

bool Eventually(const std::function<bool()>& ready) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

struct TestNode {
  void Start() {
    machine = std::make_unique<MapMachine>();
    auto opened = Group::Open(options, *machine);
    ASSERT_EQ(opened.status().message(), "");
    group = *std::move(opened);
    group->Start();
  }
  bool Has(const std::string& key, const std::string& value) const {
    State state = machine->state();
    return !state.loading && state.data[key] == value;
  }
  bool Is(Readiness readiness) const {
    return std::ranges::any_of(group->status().members, [&](const MemberStatus& member) {
      return member.self && member.readiness == readiness;
    });
  }

  FaultyDisk disk;
  GroupOptions options;
  std::unique_ptr<MapMachine> machine;
  std::unique_ptr<Group> group;
};

class FaultyGroup : public testing::Test {
 protected:
  void SetUp() override {
    spdlog::set_level(spdlog::level::off);
    dir_ = testing::TempDir() + "holdfast-XXXXXX";
    ASSERT_NE(::mkdtemp(dir_.data()), nullptr);
    std::vector<Address> peers(nodes_.size());
    const auto finder = Network::Make([](Link&) {});
    for (Address& peer : peers) {
      const int port = *finder->Listen({"127.0.0.1"}, 0) - kPeerPortOffset;
      peer = {"127.0.0.1", static_cast<uint16_t>(port)};
    }
    finder->Shutdown();
    for (size_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i].options = {.dir = dir_ + "/" + std::to_string(i),
                           .bind = {"127.0.0.1"},
                           .port = peers[i].port,
                           .peers = peers,
                           .disk = &nodes_[i].disk};
      ASSERT_NO_FATAL_FAILURE(nodes_[i].Start());
    }
  }
  void TearDown() override {
    for (TestNode& node : nodes_) {
      node.disk.EndStall();
      if (node.machine) node.machine->Stall(false);
    }
    for (TestNode& node : nodes_) node.group.reset();
    std::filesystem::remove_all(dir_);
  }

  // Tries whichever node leads until the write commits, and returns that node.
  TestNode& Commit(const std::string& key, const std::string& value) {
    TestNode* primary = nodes_.data();
    const auto commits = [&](TestNode& node) {
      primary = &node;
      const uint64_t epoch = node.machine->Set(*node.group, key, value);
      const auto over = [&](const State& s) { return s.committed >= epoch || !s.leading; };
      return epoch != 0 && node.machine->Await(over) && node.machine->state().committed >= epoch;
    };
    EXPECT_TRUE(Eventually([&] { return std::any_of(nodes_.begin(), nodes_.end(), commits); }));
    return *primary;
  }
  bool AllHave(const std::string& key, const std::string& value) {
    const auto has = [&](const TestNode& node) { return node.Has(key, value); };
    return Eventually([&] { return std::all_of(nodes_.begin(), nodes_.end(), has); });
  }

  std::string dir_;
  std::array<TestNode, 3> nodes_;
};

TEST_F(FaultyGroup, PowerLossOnEveryNodeTakesNothingThatWasCommitted) {
  for (int round = 0; round < 2; ++round) {
    const std::string key = std::to_string(round);
    for (int number = 0; number <= 50; ++number) Commit(key, std::to_string(number));
    for (TestNode& node : nodes_) node.disk.CutPower();
    for (TestNode& node : nodes_) node.group.reset();
    for (TestNode& node : nodes_) {
      node.disk.RestorePower(0);
      ASSERT_NO_FATAL_FAILURE(node.Start());
    }
    ASSERT_TRUE(AllHave(key, "50"));
  }
}

TEST_F(FaultyGroup, APrimaryWhoseDiskStallsStepsDownAndLaterCatchesUp) {
  TestNode& first = Commit("k", "before");
  first.disk.stalled = true;
  first.machine->Set(*first.group, "k", "during");
  ASSERT_TRUE(first.machine->Await([](const State& s) { return !s.leading; }));
  EXPECT_NE(&Commit("k", "after"), &first);
  EXPECT_FALSE(first.group->HoldsLease());
  first.disk.EndStall();
  EXPECT_TRUE(AllHave("k", "after"));
}

TEST_F(FaultyGroup, AWinnerThatIsSlowToBeginHandsOverAndStaysBusyUntilItIsFree) {
  TestNode& first = Commit("k", "before");
  ASSERT_TRUE(AllHave("k", "before"));
  TestNode& slow = nodes_[&first == nodes_.data() ? 1 : 0];
  slow.machine->Stall(true);
  FailoverRequest request;
  request.target = Address{"127.0.0.1", slow.options.port};
  request.timeout_ms = 30'000;
  first.group->Failover(request, [](const Status&) {});
  ASSERT_TRUE(slow.machine->Await([](const State& s) { return s.met_stall; }));
  EXPECT_NE(&Commit("k", "after"), &slow);
  EXPECT_TRUE(slow.Is(Readiness::kBusy));
  slow.machine->Stall(false);
  EXPECT_TRUE(AllHave("k", "after"));
  EXPECT_TRUE(Eventually([&] { return slow.Is(Readiness::kReady); }));
}

TEST_F(FaultyGroup, ADeposedPrimaryThatCannotStepDownIsBusy) {
  TestNode& first = Commit("k", "before");
  ASSERT_TRUE(AllHave("k", "before"));
  // The others stop answering once a write has been stuck for long enough.
  for (TestNode& node : nodes_) node.disk.stalled = &node != &first;
  const uint64_t last = first.group->status().last_index;
  first.machine->Set(*first.group, "k", "logged");
  ASSERT_TRUE(Eventually([&] { return first.group->status().last_index > last; }));
  first.machine->Stall(true);
  first.machine->Set(*first.group, "k", "never cut");
  ASSERT_TRUE(first.machine->Await([](const State& s) { return s.met_stall; }));
  ASSERT_TRUE(Eventually([&] { return first.Is(Readiness::kBusy); }));
  EXPECT_TRUE(first.machine->state().leading);
  for (TestNode& node : nodes_) node.disk.EndStall();
  EXPECT_TRUE(Eventually([&] {
    return std::ranges::any_of(nodes_, [&](const TestNode& node) {
      return &node != &first && node.machine->state().leading;
    });
  }));
}

TEST_F(FaultyGroup, NothingCommitsWhileOnlyThePrimaryCanSync) {
  TestNode& primary = Commit("k", "before");
  for (TestNode& node : nodes_) node.disk.stalled = &node != &primary;
  const uint64_t epoch = primary.machine->Set(*primary.group, "k", "held");
  std::this_thread::sleep_for(300ms);
  EXPECT_LT(primary.machine->state().written, epoch);
}

TEST_F(FaultyGroup, UnderEverysecWritesAreReleasedWhileNoDiskSyncs) {
  TestNode& primary = Commit("k", "before");
  primary.group->SetDurability(Durability::kMajorityWritten);
  Commit("k", "everysec");
  ASSERT_TRUE(AllHave("k", "everysec"));
  for (TestNode& node : nodes_) node.disk.stalled = true;
  const uint64_t committed = primary.machine->state().committed;
  for (int number = 0; number < 3; ++number) {
    const uint64_t epoch = primary.machine->Set(*primary.group, "k", std::to_string(number));
    ASSERT_TRUE(primary.machine->Await([&](const State& s) { return s.written >= epoch; }));
  }
  EXPECT_EQ(primary.machine->state().committed, committed);

  // A read must now wait for the commit of what it may have seen.
  primary.group->SetDurability(Durability::kMajoritySynced);
  EXPECT_FALSE(primary.group->HoldsLease());
  for (TestNode& node : nodes_) node.disk.EndStall();
  EXPECT_TRUE(Eventually([&] { return primary.group->HoldsLease(); }));
}

TEST_F(FaultyGroup, APrimaryWhoseDiskFillsStepsDownAndReturnsWithSpace) {
  TestNode& first = Commit("k", "before");
  first.disk.full = true;
  first.machine->Set(*first.group, "k", "during");
  ASSERT_TRUE(first.machine->Await([](const State& s) { return !s.leading; }));
  EXPECT_NE(&Commit("k", "after"), &first);
  first.disk.full = false;
  EXPECT_TRUE(AllHave("k", "after"));
}

TEST_F(FaultyGroup, APrimaryThatIsShortOfSpaceHandsOver) {
  TestNode& first = Commit("k", "before");
  first.disk.free_bytes = 1 << 20;
  ASSERT_TRUE(first.machine->Await([](const State& s) { return !s.leading; }));
  EXPECT_NE(&Commit("k", "after"), &first);
}

// Passes frames through, and keeps those that it receives.
class Recorder : public Link {
 public:
  Recorder(Link& link, std::vector<peer::Frame>& heard) : link_(link), heard_(heard) {}
  Status Send(const peer::Frame& frame, Duration timeout) override {
    return link_.Send(frame, timeout);
  }
  Status Receive(peer::Frame& frame, Duration timeout) override {
    TRY(link_.Receive(frame, timeout));
    heard_.push_back(frame);
    return Ok();
  }
  void Cancel() override { link_.Cancel(); }

 private:
  Link& link_;
  std::vector<peer::Frame>& heard_;
};

// As a listener sees a link that the holder of another certificate passes along.
class Relayed : public Recorder {
 public:
  using Recorder::Recorder;
  std::string dialer_certificate() const override { return "the relay's"; }
};

TEST(Handshake, AProofIsGoodOnlyWithTheDialersOwnCertificate) {
  std::vector<peer::Frame> heard;
  const auto network = Network::Make([&](Link& link) {
    Relayed relayed(link, heard);
    static_cast<void>(AnswerGreeting(
        relayed, [](Purpose) { return Secrets{"secret"}; }, [](const Hello&) { return Card{}; }));
  });
  const Address endpoint{"127.0.0.1", *network->Listen({"127.0.0.1"}, 0)};
  EXPECT_EQ(Greet(*network, endpoint, {}, {"secret"}).status().message(),
            "the peer secrets differ");
  network->Shutdown();
}

TEST(Handshake, TheSecretStaysOffTheWireAndARecordedProofIsRefused) {
  const std::string secret = "a secret of some length";
  std::mutex mutex;
  std::vector<peer::Frame> heard;
  const auto network = Network::Make([&](Link& link) {
    const std::lock_guard lock(mutex);
    Recorder recorder(link, heard);
    static_cast<void>(AnswerGreeting(
        recorder,
        [&](Purpose) {
          return Secrets{"a former one", secret};
        },
        [](const Hello&) { return Card{.node_id = 7}; }));
  });
  const Address endpoint{"127.0.0.1", *network->Listen({"127.0.0.1"}, 0)};
  EXPECT_EQ(Greet(*network, endpoint, {}, {secret})->card.node_id, 7);
  EXPECT_EQ(Greet(*network, endpoint, {}, {"another", secret})->card.node_id, 7);
  EXPECT_EQ(Greet(*network, endpoint, {}, {"another"}).status().message(),
            "the peer secrets differ");
  std::unique_lock lock(mutex);
  const peer::Frame recorded = heard.front();
  lock.unlock();
  EXPECT_EQ(recorded.SerializeAsString().find(secret), std::string::npos);

  peer::Frame frame;
  const std::unique_ptr<Link> link = *network->Dial(endpoint, frame, 10s);
  ASSERT_TRUE(link->Send(recorded, 10s).ok());
  EXPECT_EQ(link->Receive(frame, 10s).message(), "the peer secrets differ");
  network->Shutdown();
}

}  // namespace
}  // namespace holdfast
