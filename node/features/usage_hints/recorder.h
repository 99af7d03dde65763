#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "base/worker.h"
#include "node/features/usage_hints/paced_pass.h"
#include "node/features/usage_hints/survey.h"

namespace holdfast {

class GroupHandle;
class MemberExchange;
class UsageRestorer;
class UsageSaver;

// The thread that sweeps the marked entries into hints, and drives the restorer and the saver.
// Without a policy that ranks by use, it sleeps. Any thread may call the first two methods, and the
// main thread the rest.
class UsageRecorder {
 public:
  UsageRecorder(Engine& engine, GroupHandle& group, UsageRestorer& restorer, UsageSaver& saver,
                MemberExchange& exchange);

  // The group's status or the policy may be new.
  void Notify() { worker_.Notify(); }
  void set_has_members(bool any) { has_members_ = any; }

  void Start();
  // Joins the thread, and sweeps once more.
  void WindDown();
  // After that: sweeps for the last time, and completes the files.
  void Save();

 private:
  bool wanted() const;
  // Returns how long the thread may sleep.
  std::chrono::nanoseconds Round();
  KeyspaceSurvey Survey();
  void Sweep(PacedPass::Pace pace, int64_t ms);
  KeyspaceSurvey SweepAtOnce();

  Engine& engine_;
  GroupHandle& group_;
  UsageRestorer& restorer_;
  UsageSaver& saver_;
  MemberExchange& exchange_;
  std::atomic<bool> has_members_ = false;
  PacedPass sweep_;
  bool marking_ = false;
  bool sweep_due_ = false;
  bool files_removed_ = false;
  Worker worker_;
};

}  // namespace holdfast
