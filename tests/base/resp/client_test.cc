#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/resp/connection.h"
#include "base/resp/encoding.h"

namespace holdfast::resp {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using enum Value::Kind;

// A connection to a server that has sent `bytes`, and says no more.
struct Answered {
  explicit Answered(std::string_view bytes, size_t max_reply_bytes = SIZE_MAX)
      : listening(*ListenOn({"127.0.0.1"}, 0, "the test")),
        client(*Connection::Open({.address = {"127.0.0.1", listening.port},
                                  .timeout = 30s,
                                  .max_reply_bytes = max_reply_bytes})) {
    pollfd waiting{.fd = listening.sockets.front().fd(), .events = POLLIN};
    EXPECT_EQ(poll(&waiting, 1, 30'000), 1);
    server = OwnedDescriptor(accept(waiting.fd, nullptr, nullptr));
    EXPECT_EQ(send(server.fd(), bytes.data(), bytes.size(), 0), bytes.size());
    shutdown(server.fd(), SHUT_WR);
  }

  Listening listening;
  Connection client;
  OwnedDescriptor server{-1};
};

TEST(RespClientTest, ARequestKeepsAnyBytes) {
  const std::vector<std::string> words{"SET", "", "a\0\r\n"s};
  EXPECT_EQ(EncodeRequest(words), "*3\r\n$3\r\nSET\r\n$0\r\n\r\n$4\r\na\0\r\n\r\n"s);
}

TEST(RespClientTest, ANestedReplyMayArriveAByteAtATime) {
  ReplyParser parser;
  for (const char byte :
       "*5\r\n+name\r\n*2\r\n*1\r\n:-7\r\n$2\r\n\r\n\r\n$-1\r\n*0\r\n-ERR x\r\n"s) {
    ASSERT_FALSE(parser.Next()->has_value());
    parser.Feed({&byte, 1});
  }
  const Value reply = parser.Next()->value_or(Value());
  ASSERT_EQ(reply.elements.size(), 5);
  EXPECT_EQ(reply.Field("name").elements.at(0).elements.at(0).integer, -7);
  EXPECT_EQ(reply.Field("name").elements.at(1).text, "\r\n");
  EXPECT_EQ(reply.elements[2].kind, kNull);
  EXPECT_EQ(reply.elements[3].kind, kArray);
  EXPECT_EQ(reply.elements[4].kind, kError);
}

TEST(RespClientTest, AnErrorReplyHasItsCodeAndLeavesTheConnectionWhole) {
  Answered link("-READONLY no\r\n:1\r\n");
  EXPECT_EQ(link.client.Receive().status().code(), ErrorCode::kReadOnly);
  EXPECT_FALSE(link.client.broken());
  EXPECT_EQ(link.client.Receive()->integer, 1);
}

TEST(RespClientTest, WhatIsNoWholeReplyBreaksTheConnection) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"HTTP/1.1 400 Bad Request\r\n", "it does not speak RESP"},
      {"+" + std::string(2000, 'x'), "its reply is longer than 1024 bytes"},
      {"*2000000000\r\n:1\r\n", "Server closed the connection"}};
  for (const auto& [bytes, error] : cases) {
    Answered link(bytes, 1024);
    const Status status = link.client.Receive().status();
    EXPECT_TRUE(status.message().starts_with(error)) << status.message();
    EXPECT_TRUE(link.client.broken());
  }
}

}  // namespace
}  // namespace holdfast::resp
