// A group of one, with its real store, on a disk that misbehaves.
#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include <fstream>
#include <future>
#include <random>
#include <thread>

#include "replication/group.h"
#include "tests/replication/map_machine.h"
#include "tests/storage/durable/faulty_disk.h"

namespace holdfast {
namespace {

namespace fs = std::filesystem;
using State = MapMachine::State;
using Files = std::map<fs::path, std::string>;

std::string Noise(size_t size, uint64_t seed) {
  std::minstd_rand random(seed);
  std::string text(size, ' ');
  for (char& letter : text) letter = static_cast<char>('A' + random() % 60);
  return text;
}

std::string ReadFile(const fs::path& path) {
  std::string bytes(fs::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

void WriteFile(const fs::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

bool Eventually(const std::function<bool()>& holds) {
  for (int waits = 0; waits < 1200; ++waits) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return false;
}

class SingleNode : public testing::Test {
 protected:
  void SetUp() override {
    spdlog::set_level(spdlog::level::off);
    options_.dir = testing::TempDir() + "holdfast-XXXXXX";
    ASSERT_NE(::mkdtemp(options_.dir.data()), nullptr);
    options_.disk = &disk_;
  }
  void TearDown() override {
    group_.reset();
    fs::remove_all(options_.dir);
  }

  Status TryStart() {
    group_.reset();
    machine_ = std::make_unique<MapMachine>();
    TRY(group_, Group::Open(options_, *machine_));
    group_->Start();
    if (!machine_->Await([](const State& s) { return Serving(s) || !s.failure.ok(); })) {
      return Error("it never led");
    }
    return machine_->state().failure;
  }
  static bool Serving(const State& state) { return state.leading && !state.loading; }
  void Start() { ASSERT_EQ(TryStart().message(), ""); }

  void LosePower(double share_kept = 0) {
    disk_.CutPower();
    group_.reset();
    disk_.RestorePower(share_kept);
  }
  void Commit(const std::string& key, const std::string& value) {
    const uint64_t epoch = machine_->Set(*group_, key, value);
    ASSERT_NE(epoch, 0);
    ASSERT_TRUE(machine_->Await([&](const State& s) { return s.committed >= epoch; }));
  }
  static Status Wait(const std::function<void(Group::Done)>& call) {
    std::promise<Status> promise;
    call([&](Status status) { promise.set_value(std::move(status)); });
    return promise.get_future().get();
  }
  Status Snapshot() {
    return Wait([&](Group::Done done) { group_->TakeSnapshot(std::move(done)); });
  }
  Status SetLogging(bool logging) {
    return Wait([&](Group::Done done) { group_->SetLogging(logging, std::move(done)); });
  }
  std::string Get(const std::string& key) { return machine_->state().data[key]; }

  Files ReadAll() const {
    Files files;
    for (const auto& file : fs::recursive_directory_iterator(options_.dir)) {
      if (file.is_regular_file()) files[file.path()] = ReadFile(file.path());
    }
    return files;
  }
  fs::path Largest(const std::string& extension) const {
    std::pair<size_t, fs::path> largest;
    for (const auto& [path, bytes] : ReadAll()) {
      if (path.extension() == extension) largest = std::max(largest, {bytes.size(), path});
    }
    return largest.second;
  }
  uint64_t BytesOnDisk() const {
    uint64_t total = 0;
    std::error_code gone;
    for (const auto& file : fs::recursive_directory_iterator(options_.dir)) {
      const uint64_t size = file.file_size(gone);
      if (!gone) total += size;
    }
    return total;
  }
  void ExpectRefusal(const std::string& words) {
    const Files before = ReadAll();
    const Status status = TryStart();
    EXPECT_NE(status.message().find(words), std::string::npos) << status.message();
    group_.reset();
    EXPECT_TRUE(ReadAll() == before);
  }

  // Counts up until the power goes, and returns the last number that was reported as committed.
  int CountUntilPowerLoss(int from, std::mt19937& random) {
    std::map<uint64_t, int> last_of_epoch{{0, from}};
    const int writes = 20 + static_cast<int>(random() % 300);
    for (int number = from + 1; number <= from + writes; ++number) {
      const std::string padding = Noise(random() % 2000, number);
      const uint64_t epoch = machine_->Set(*group_, "pad" + std::to_string(number % 20), padding);
      last_of_epoch[machine_->Set(*group_, "count", std::to_string(number))] = number;
      if (random() % 40 == 0) group_->TakeSnapshot([](const Status&) {});
      if (number % 8 == 0) machine_->Await([&](const State& s) { return s.committed >= epoch; });
    }
    LosePower(static_cast<double>(random() % 3) / 3);
    const State end = machine_->state();
    return std::prev(last_of_epoch.upper_bound(end.committed_when_deposed.value_or(end.committed)))
        ->second;
  }

  FaultyDisk disk_;
  GroupOptions options_;
  std::unique_ptr<MapMachine> machine_;
  std::unique_ptr<Group> group_;
};

TEST_F(SingleNode, PowerLossTakesNothingThatWasCommitted) {
  std::mt19937 random(1);
  Start();
  Commit("count", "0");
  for (int round = 0; round < 25; ++round) {
    const int committed = CountUntilPowerLoss(std::stoi(Get("count")), random);

    ASSERT_EQ(TryStart().message(), "") << round;
    ASSERT_GE(std::stoi(Get("count")), committed) << round;
  }
}

TEST_F(SingleNode, TheSimulatedPowerLossTakesWhatWasNotSynced) {
  Start();
  Commit("k", "synced");
  disk_.ignore_log_syncs = true;
  Commit("k", "not synced");
  LosePower();
  disk_.ignore_log_syncs = false;
  Start();
  EXPECT_EQ(Get("k"), "synced");
}

TEST_F(SingleNode, AHugeEpochIsKeptWholeOrNotAtAll) {
  const std::string huge = Noise(3 << 20, 1);
  Start();
  Commit("k", "small");
  disk_.ignore_log_syncs = true;
  Commit("k", huge);
  LosePower(0.6);
  disk_.ignore_log_syncs = false;
  Start();
  EXPECT_EQ(Get("k"), "small");
  Commit("other", huge);
  Start();
  EXPECT_TRUE(Get("k") == "small" && Get("other") == huge);
  ASSERT_TRUE(Snapshot().ok());
  Start();
  EXPECT_TRUE(Get("other") == huge);
}

TEST_F(SingleNode, AnEmptyCutIsReportedWithoutAWrite) {
  Start();
  Commit("k", "v");
  const int syncs = disk_.log_syncs;
  const uint64_t epoch = machine_->state().epoch;
  group_->Wake();
  ASSERT_TRUE(machine_->Await([&](const State& s) { return s.committed >= epoch; }));
  EXPECT_EQ(disk_.log_syncs, syncs);
  EXPECT_TRUE(group_->HoldsLease());
}

TEST_F(SingleNode, DeferredSyncsAreSharedAndStillCome) {
  options_.durability = Durability::kMajorityWritten;
  Start();
  const int syncs = disk_.log_syncs;
  uint64_t epoch = 0;
  for (int number = 0; number < 200; ++number) {
    epoch = machine_->Set(*group_, "k", std::to_string(number));
    ASSERT_TRUE(machine_->Await([&](const State& s) { return s.written >= epoch; }));
  }
  ASSERT_TRUE(machine_->Await([&](const State& s) { return s.committed >= epoch; }));
  EXPECT_LT(disk_.log_syncs - syncs, 100);
  LosePower();
  Start();
  EXPECT_EQ(Get("k"), "199");
}

TEST_F(SingleNode, AWriterMayLogItsOwnWriteButNeverWaitsForASync) {
  options_.durability = Durability::kMajorityWritten;
  Start();
  // The state is read before the log's thread could have done it, except by chance.
  EXPECT_TRUE(Eventually([&] {
    const uint64_t epoch = machine_->Set(*group_, "first", "1");
    return machine_->state().written >= epoch;
  }));
  // More than a file holds, and the next file starts with a sync.
  disk_.stalled = true;
  for (int i = 0; i < 600; ++i) machine_->Set(*group_, "filler", std::string(16 << 10, 'x'));
  disk_.EndStall();
  Commit("last", "2");
  LosePower();
  Start();
  EXPECT_EQ(Get("first") + Get("last"), "12");
}

TEST_F(SingleNode, DiskUseStaysBoundedAndNothingIsWrittenTwice) {
  constexpr uint64_t kTotal = 200 << 20;
  options_.snapshot_floor_bytes = 8 << 20;
  const std::string value = Noise(256 << 10, 1);
  Start();
  for (uint64_t written = 0; written < kTotal; written += value.size()) Commit("k", value);
  EXPECT_GT(group_->status().snapshots_taken, 0);
  ASSERT_TRUE(Snapshot().ok());
  EXPECT_LT(disk_.bytes_written, kTotal * 12 / 10);
  // An idle log gives up its spare files.
  EXPECT_TRUE(Eventually([&] { return BytesOnDisk() < 2 << 20; }));
}

TEST_F(SingleNode, SwitchingTheLogLosesNothingThatWasStored) {
  Start();
  Commit("a", "logged");
  ASSERT_TRUE(SetLogging(false).ok());
  Commit("a", "in memory");
  LosePower();
  options_.logging = false;
  Start();
  EXPECT_EQ(Get("a"), "logged");

  Commit("a", "in a snapshot");
  ASSERT_TRUE(Snapshot().ok());
  LosePower();
  options_.logging = true;
  Start();
  EXPECT_EQ(Get("a"), "in a snapshot");

  ASSERT_TRUE(SetLogging(false).ok());
  Commit("b", "before the log");
  ASSERT_TRUE(SetLogging(true).ok());
  Commit("c", "after it");
  LosePower();
  Start();
  EXPECT_EQ(Get("b") + ", " + Get("c"), "before the log, after it");
}

TEST_F(SingleNode, ATornTailIsDropped) {
  Start();
  Commit("k", "whole");
  disk_.ignore_log_syncs = true;
  Commit("k", Noise(5000, 1));
  LosePower(0.5);
  disk_.ignore_log_syncs = false;
  WriteFile(Largest(".log"), ReadFile(Largest(".log")) + Noise(700, 2));
  Start();
  EXPECT_EQ(Get("k"), "whole");
}

TEST_F(SingleNode, DamageAnywhereInTheSyncedLogStopsTheStart) {
  Start();
  for (int number = 0; number < 100; ++number) Commit("k", Noise(400, number));
  group_.reset();
  const fs::path wal = Largest(".log");
  const std::string sound = ReadFile(wal);
  const size_t last_value = sound.rfind("k=");
  for (const size_t at :
       {size_t{4}, size_t{12}, size_t{17}, size_t{21}, last_value / 2, last_value}) {
    SCOPED_TRACE(at);
    std::string flipped = sound;
    flipped[at] = static_cast<char>(flipped[at] ^ 0x40);
    WriteFile(wal, flipped);
    ExpectRefusal("is damaged");
  }
  WriteFile(wal, std::string(4096, '\0') + sound.substr(4096));
  ExpectRefusal("is damaged");
  for (const auto& file : ReadAll()) {
    if (file.first.extension() == ".log") fs::remove(file.first);
  }
  ExpectRefusal("is damaged");
}

TEST_F(SingleNode, ADamagedOrMissingTableStopsTheStart) {
  Start();
  Commit("k", Noise(400'000, 1));
  ASSERT_TRUE(Snapshot().ok());
  group_.reset();
  const fs::path table = Largest(".sst");
  const std::string sound = ReadFile(table);
  WriteFile(table, sound.substr(0, 5000) + "damage" + sound.substr(5006));
  ExpectRefusal("is damaged");
  fs::remove(table);
  ExpectRefusal("is damaged");
}

TEST_F(SingleNode, ANewerFormatOrADirectoryInUseStopsTheStart) {
  Start();
  MapMachine second;
  EXPECT_NE(Group::Open(options_, second).status().message().find("in use"), std::string::npos);
  group_.reset();
  WriteFile(options_.dir + "/holdfast-data/FORMAT", "holdfast 2\n");
  ExpectRefusal("newer format version 2");
}

TEST_F(SingleNode, WritesAreRefusedWhileSpaceIsShort) {
  Start();
  Commit("k", "1");
  disk_.free_bytes = 1 << 20;
  ASSERT_TRUE(machine_->Await([](const State& s) { return !s.refusal.ok(); }));
  EXPECT_TRUE(machine_->state().refusal.message().starts_with("MISCONF"));
  disk_.free_bytes = 1 << 30;
  ASSERT_TRUE(machine_->Await([](const State& s) { return s.refusal.ok(); }));
  Commit("k", "2");
}

TEST_F(SingleNode, AFullDiskServesReadsAndRecoversWhenSpaceReturns) {
  for (const bool restart : {false, true}) {
    Start();
    Commit("k", "kept");
    disk_.full = true;
    machine_->Set(*group_, "k", "never stored");
    ASSERT_TRUE(machine_->Await(
        [](const State& s) { return Serving(s) && !s.refusal.ok() && s.data.at("k") == "kept"; }));
    if (restart) Start();
    EXPECT_TRUE(Get("k") == "kept" && group_->HoldsLease());
    EXPECT_EQ(machine_->Set(*group_, "k", "refused"), 0);
    disk_.full = false;
    ASSERT_TRUE(machine_->Await([](const State& s) { return s.refusal.ok(); }));
    Commit("k", "later");
    LosePower();
    Start();
    EXPECT_EQ(Get("k"), "later");
  }
}

TEST_F(SingleNode, AFullDiskDoesNotCostANodeWithoutALogItsMemory) {
  options_.logging = false;
  Start();
  Commit("k", "in memory");
  disk_.full = true;
  EXPECT_FALSE(Snapshot().ok());
  Commit("other", "too");
  disk_.full = false;
  ASSERT_TRUE(Eventually([&] { return Snapshot().ok(); }));
  Start();
  EXPECT_EQ(Get("k") + " " + Get("other"), "in memory too");
}

TEST_F(SingleNode, ASnapshotThatCannotBeFiledHarmsNeitherTheLogNorTheNextOne) {
  Start();
  Commit("k", "1");
  disk_.manifest_syncs_to_failure = 1;
  EXPECT_FALSE(Snapshot().ok());
  Commit("k", "2");
  EXPECT_EQ(Snapshot().message(), "");
  LosePower();
  Start();
  EXPECT_EQ(Get("k"), "2");
}

TEST_F(SingleNode, AnOldSnapshotThatCouldNotBeDeletedGoesLater) {
  Start();
  Commit("k", Noise(4 << 20, 1));
  ASSERT_TRUE(Snapshot().ok());
  Commit("k", "small");
  disk_.manifest_syncs_to_failure = 3;  // RocksDB takes two to file the new one.
  ASSERT_TRUE(Snapshot().ok());
  ASSERT_LE(disk_.manifest_syncs_to_failure, 0);
  EXPECT_TRUE(Eventually([&] { return BytesOnDisk() < 2 << 20; }));
}

TEST_F(SingleNode, ANodeWithoutALogTakesSnapshotsAgainAfterASweepFoundNoRoom) {
  options_.logging = false;
  Start();
  disk_.no_room_for_next_log_file = true;
  ASSERT_TRUE(Snapshot().ok());
  ASSERT_FALSE(disk_.no_room_for_next_log_file);
  Commit("k", "in memory");
  ASSERT_TRUE(Eventually([&] { return Snapshot().ok(); }));
  Start();
  EXPECT_EQ(Get("k"), "in memory");
}

TEST_F(SingleNode, ALackOfDescriptorsFailsSnapshotsButNoWrite) {
  Start();
  disk_.out_of_descriptors = true;
  for (int number = 0; number < 10; ++number) Commit("k", Noise(1 << 20, number));
  for (int tries = 0; tries < 2; ++tries) EXPECT_FALSE(Snapshot().ok());
  Commit("k", "later");
  disk_.out_of_descriptors = false;
  EXPECT_EQ(Snapshot().message(), "");
  Start();
  EXPECT_EQ(Get("k"), "later");
}

TEST_F(SingleNode, ANodeThatCannotReloadForLackOfDescriptorsWaitsForThem) {
  Start();
  Commit("saved", "kept");
  ASSERT_TRUE(Snapshot().ok());
  Commit("logged", "too");
  Start();
  disk_.out_of_descriptors = disk_.full = true;
  machine_->Set(*group_, "k", "never stored");
  ASSERT_TRUE(machine_->Await([](const State& s) { return s.loading; }));
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  disk_.out_of_descriptors = disk_.full = false;
  ASSERT_TRUE(Eventually([&] { return machine_->Set(*group_, "k", "later") != 0; }));
  EXPECT_EQ(Get("saved") + " " + Get("logged"), "kept too");
}

TEST_F(SingleNode, AWriteThatLackedMemoryPassesButSuchASyncDoesNot) {
  Start();
  disk_.fail_next_log_write = true;
  machine_->Set(*group_, "k", "never stored");
  ASSERT_TRUE(machine_->Await([](const State& s) { return s.committed_when_deposed.has_value(); }));
  ASSERT_TRUE(Eventually([&] { return Snapshot().ok() && Serving(machine_->state()); }));
  Commit("k", "later");

  disk_.sync_error = rocksdb::IOStatus::IOError("Cannot allocate memory");
  disk_.sync_error.SetRetryable(true);
  disk_.fail_next_log_sync = true;
  machine_->Set(*group_, "k", "unknown");
  ASSERT_TRUE(machine_->Await([](const State& s) { return Serving(s) && !s.refusal.ok(); }));
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  EXPECT_FALSE(machine_->state().refusal.ok());
}

TEST_F(SingleNode, ASyncThatLackedSpaceStaysFailedThoughThereIsRoom) {
  Start();
  disk_.sync_error = rocksdb::IOStatus::NoSpace("No space left on device");
  disk_.fail_next_log_sync = true;
  machine_->Set(*group_, "k", "unknown");
  ASSERT_TRUE(machine_->Await([](const State& s) { return Serving(s) && !s.refusal.ok(); }));
  std::this_thread::sleep_for(std::chrono::milliseconds(1000));
  EXPECT_FALSE(machine_->state().refusal.ok());
}

TEST_F(SingleNode, AFailedSyncIsNeitherAcknowledgedNorRetried) {
  Start();
  Commit("k", "kept");
  const uint64_t committed = machine_->state().committed;
  const int syncs = disk_.log_syncs;
  disk_.fail_next_log_sync = true;
  machine_->Set(*group_, "k", "unknown");
  ASSERT_TRUE(machine_->Await([](const State& s) { return Serving(s) && !s.refusal.ok(); }));
  EXPECT_EQ(machine_->state().committed, committed);
  EXPECT_EQ(Get("k"), "kept");
  EXPECT_FALSE(Snapshot().ok());
  group_.reset();
  EXPECT_EQ(disk_.log_syncs, syncs + 1);
}

}  // namespace
}  // namespace holdfast
