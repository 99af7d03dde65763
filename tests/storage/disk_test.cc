#include "storage/disk.h"

#include <gtest/gtest.h>
#include <rocksdb/env.h>
#include <rocksdb/io_status.h>
#include <sys/resource.h>

#include <filesystem>

#include "base/address.h"
#include "storage/durable/tables.h"

namespace holdfast {
namespace {

Status Read(const std::string& path) {
  std::string text;
  return FromRocks(rocksdb::ReadFileToString(Disk().env(), path, &text)).Within("cannot read");
}

TEST(DiskErrors, AreNotToldApartByTheirText) {
  for (const char* text : {"Disk quota exceeded", "Too many open files"}) {
    EXPECT_TRUE(FromRocks(rocksdb::Status::IOError("/data", text)).Is(ErrorCode::kOther));
  }
  errno = EMFILE;
  EXPECT_TRUE(Read("/dev/null/Too many open files").Is(ErrorCode::kOther));
}

TEST(DiskErrors, AFullDiskOrQuotaIsOutOfSpace) {
  EXPECT_TRUE(IsOutOfSpace(FromRocks(rocksdb::Status::NoSpace("/data"))));
  EXPECT_TRUE(IsOutOfSpace(FromSystem({EDQUOT, std::generic_category()})));
}

// Wherever the descriptors run out, also deep inside RocksDB.
TEST(DiskErrors, ALackOfDescriptorsIsAShortage) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UBSan opens a pipe to check a virtual call, and fails the call if it cannot";
#endif
  Disk disk;
  const std::string path = testing::TempDir() + "holdfast-" + IdText(RandomId());
  ASSERT_TRUE(Tables::Open(disk, path, Tables::Access::kCreate).ok());
  rlimit before{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &before), 0);
  for (const auto access : {Tables::Access::kRead, Tables::Access::kCreate}) {
    Status opened = Error("not yet");
    for (rlim_t limit = 0; limit < 200 && !opened.ok(); ++limit) {
      const rlimit lowered{limit, before.rlim_max};
      ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &lowered), 0);
      opened = Tables::Open(disk, path, access).status();
      ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &before), 0);
      EXPECT_TRUE(IsShortage(opened) || (opened.ok() && limit > 0)) << opened.message();
    }
    EXPECT_TRUE(opened.ok());
  }
  std::filesystem::remove_all(path);
}

TEST(DiskErrors, AFailedSyncIsNeverAShortage) {
  rocksdb::IOStatus shortage = rocksdb::IOStatus::IOError("/data", "Cannot allocate memory");
  shortage.SetRetryable(true);
  const Status failure = FromSync(shortage);
  EXPECT_TRUE(IsFailedSync(failure));
  EXPECT_FALSE(IsShortage(failure));
}

}  // namespace
}  // namespace holdfast
