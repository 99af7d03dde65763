#include "base/reply_error.h"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

TEST(ReplyError, OnlyTheWholeFirstWordDecidesTheCode) {
  EXPECT_EQ(ReplyError("BUSY Redis is busy").code(), ErrorCode::kBusy);
  EXPECT_EQ(ReplyError("BUSYKEY").code(), ErrorCode::kBusyKey);
  EXPECT_EQ(ReplyError("BUSYGROUP It exists").code(), ErrorCode::kOther);
  EXPECT_EQ(ReplyError("ERR no key 'a: NOQUORUM'").code(), ErrorCode::kRefused);
  EXPECT_EQ(ReplyError("TRYAGAIN later").code(), ErrorCode::kTryAgain);
  EXPECT_FALSE(ReplyError("").ok());
}

TEST(ReplyError, KeepsItsTextAndItsCodeUnderAContext) {
  const Status error = ReplyError("NOQUORUM 1 usable Sentinels").Within("host:26379");
  EXPECT_TRUE(error.Is(ErrorCode::kMoved, ErrorCode::kNoQuorum));
  EXPECT_EQ(error.message(), "host:26379: NOQUORUM 1 usable Sentinels");
  EXPECT_FALSE(Ok().Is(ErrorCode::kOther));
}

TEST(AsReply, GoesByTheCodeAndNotByHowTheMessageBegins) {
  EXPECT_EQ(AsReply(Error("LOADING is no member")).message(), "ERR LOADING is no member");
  EXPECT_EQ(AsReply(Error(ErrorCode::kNoSpace, "it is full")).message(), "ERR it is full");
  EXPECT_EQ(AsReply(ReplyError("LOADING Not yet")).message(), "LOADING Not yet");
  EXPECT_EQ(AsReply(AsReply(Error("once"))).message(), "ERR once");
  EXPECT_TRUE(AsReply(Ok()).ok());
}

}  // namespace
}  // namespace holdfast
