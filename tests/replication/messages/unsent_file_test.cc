#include "replication/messages/unsent_file.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string>

namespace holdfast {
namespace {

using consensus::Time;
using namespace std::chrono_literals;

class UnsentFileTest : public testing::Test {
 protected:
  void TearDown() override { std::remove(path_.c_str()); }
  UnsentFile::Contents Reread() const { return UnsentFile(path_).Read(100s); }
  void Reboot() const {
    std::fstream file(path_, std::ios::in | std::ios::out | std::ios::binary);
    const int first = file.peek();
    file.seekp(0).put(static_cast<char>(first ^ 1));
  }

  const std::string path_ = testing::TempDir() + "unsent-" + std::to_string(getpid());
};

TEST_F(UnsentFileTest, TheNextProcessReadsWhatWasWritten) {
  UnsentFile file(path_);
  const UnsentFile::Contents contents{.until = {5s, 0s, 7s}, .read_replicas = {3, 4}};
  file.Write(contents, /*wanted=*/false);
  EXPECT_EQ(Reread(), UnsentFile::Contents());
  file.Write(contents, /*wanted=*/true);
  EXPECT_EQ(Reread(), contents);
  file.Write({}, /*wanted=*/false);
  EXPECT_EQ(Reread(), UnsentFile::Contents());
}

TEST_F(UnsentFileTest, AnEmptyFileMeansTheWorst) {
  std::ofstream(path_).close();
  EXPECT_EQ(Reread().until, (ByAudience<Time>{100s, 100s, 100s}));
}

TEST_F(UnsentFileTest, OnlyAnOrderlyStopIsTrustedAfterARestartOfTheMachine) {
  for (const bool stopped : {false, true}) {
    UnsentFile(path_).Write({.stopped = stopped}, /*wanted=*/true);
    Reboot();
    EXPECT_EQ(Reread().until[kToReaders] == Time(), stopped);
  }
}

}  // namespace
}  // namespace holdfast
