// Keeps eviction's knowledge of which keys are in use across a failover, a restart and a slot move.
//
// A use marks its entry. A sweep in the background turns the marks into batches of hints, which go
// to the node's files and to the other members. None of it is in the log, and nothing waits for it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace holdfast {

class Cluster;
class Diagnostics;
class Engine;
class GroupHandle;

// The calls are for the main thread, but for the two about members.
class UsageHints {
 public:
  UsageHints(Engine& engine, GroupHandle& group, Cluster& cluster, Diagnostics& diagnostics);
  UsageHints(const UsageHints&) = delete;
  UsageHints& operator=(const UsageHints&) = delete;
  ~UsageHints();

  // For GroupOptions::answer_member.
  static bool Answers(std::string_view request);
  std::string AnswerMember(std::string_view request);

  // Once the workers and the group run.
  void Start();
  // Before the group stops: gives the other members the last hints.
  void WindDown();
  // After it has, while the workers still run: saves them.
  void Stop();

 private:
  class Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace holdfast
