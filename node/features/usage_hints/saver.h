#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>

#include "node/features/usage_hints/hint_files.h"
#include "node/features/usage_hints/paced_pass.h"
#include "node/features/usage_hints/survey.h"

namespace holdfast {

class GroupHandle;

// Decides what goes into the node's files of hints, and when they are made anew. They give way to
// the data on a disk that fills up, and a failure only loses them.
class UsageSaver {
 public:
  UsageSaver(Engine& engine, GroupHandle& group, std::filesystem::path folder);

  // Any thread but a worker's.
  void Record(std::string_view batch, int64_t age_ms);
  // Any thread.
  // Usage has changed in a way that Record has not seen.
  void NoteOutdated() { outdated_ = true; }
  uint64_t written_bytes() const { return written_bytes_; }

  // The rest is for one thread, which is no worker.

  // Ten times a second, while the keys have the usage that they should.
  void Round(const KeyspaceSurvey& survey);
  // At a clean stop: saves what the files lack, if that takes no more than a few seconds.
  void Finish(const KeyspaceSurvey& survey);
  // While the data is loading.
  void Close();
  void Remove();

 private:
  bool HasRoom() const;
  bool EnsureOpen(const KeyspaceSurvey& survey);
  bool PassIsDue(const KeyspaceSurvey& survey);
  void BeginPass(const KeyspaceSurvey& survey);
  void AdvancePass(PacedPass::Pace pace, int64_t ms);
  // Does nothing without an open file. An error removes the files for a while.
  void WithFile(const std::function<Status(HintAppender&)>& use);

  GroupHandle& group_;
  const std::filesystem::path folder_;
  std::atomic<bool> outdated_ = false;
  std::atomic<uint64_t> written_bytes_ = 0;

  PacedPass pass_;
  KeyspaceSurvey at_last_pass_;
  int64_t last_pass_ms_ = 0;
  int64_t turned_over_ms_ = 0;  // When changes to the data last called for a pass.
  uint64_t written_when_checked_ = 0;

  std::mutex mutex_;
  std::optional<HintAppender> file_;
  int64_t retry_at_ms_ = 0;
};

}  // namespace holdfast
