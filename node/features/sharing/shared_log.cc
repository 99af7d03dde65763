#include "node/features/sharing/shared_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

#include "base/worker.h"
#include "node/engine/engine.h"
#include "node/features/group_handle.h"
#include "node/features/sharing/stored_record.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr auto kCatchUpTimeout = 1s;
constexpr auto kAnswerTimeout = 2s;
constexpr size_t kMaxRecordBytes = size_t{64} << 20;

// An answer's first byte.
constexpr char kAnswered = '+';
constexpr char kRefused = '-';
constexpr char kUnconfirmed = '?';

// What a member says of an edit.
constexpr char kFilesDiffer = '0';
constexpr char kFilesAgree = '1';
constexpr char kEditedToo = '2';

Status Malformed() { return Error("ERR a member's request is malformed"); }

bool TakesCalls(const MemberStatus& member) {
  return !member.self && !member.read_replica && member.reachable &&
         IsPastFirstRelease(member.revision);
}

// Whatever makes the record grow past its limit is refused. ACL LOAD starts it afresh.
Status CheckRoom(const SharedRecord& record, const SharedItems& items) {
  if (items.contains(kLoadedUsersItem)) return Ok();
  size_t bytes = 0;
  const auto size_of = [](const auto& named) {
    return sizeof named + named.first.size() +
           (named.second.value ? named.second.value->size() : 0);
  };
  for (const auto& named : record.items) bytes += size_of(named);
  for (const auto& named : items) {
    const auto former = record.items.find(named.first);
    const size_t former_bytes = former == record.items.end() ? 0 : size_of(*former);
    // A user can always be disabled or deleted.
    if (!named.second.value || size_of(named) <= former_bytes + 1) continue;
    bytes += size_of(named) - former_bytes;
    if (bytes > kMaxRecordBytes) {
      return Error(fmt::format("ERR the group's users and settings would take more than {} MB",
                               kMaxRecordBytes >> 20));
    }
  }
  return Ok();
}

}  // namespace

bool IsInTouch(const GroupStatus& status) {
  return status.role == Role::kPrimary || status.link_up;
}

std::string SharedLog::Receipt::Encode() const {
  std::string out;
  for (const uint64_t number : {index, serial, uint64_t{stored}}) PutField(out, number);
  return out;
}

SharedLog::Receipt SharedLog::Receipt::Decode(std::string_view bytes) {
  FieldReader in(bytes);
  return {in.Unsigned(), in.Unsigned(), in.Unsigned() != 0};
}

Result<bool> SharedLog::Store(const SharedItems& items, uint64_t serial) {
  std::string body;
  PutField(body, serial);
  EncodeItems(body, items);
  return SendToPrimary(Asked::kStoreItems, body);
}

Status SharedLog::Store(const ScriptChanges& changes) {
  std::string body;
  changes.Encode(body);
  return SendToPrimary(Asked::kStoreScripts, body).status();
}

Result<bool> SharedLog::SendToPrimary(Asked asked, std::string_view body) {
  const GroupStatus status = group_->status();
  if (!status.primary) return Error(ErrorCode::kNoPrimary, "MASTERDOWN The group has no primary");
  Receipt receipt;
  if (status.role == Role::kPrimary) {
    TRY(receipt, StoreAsPrimary(asked, body));
  } else {
    TRY(const std::string answer, Ask(*status.primary, asked, body));
    receipt = Receipt::Decode(answer);
  }
  if (!receipt.caught_up) TRY(CatchUp(receipt));
  return receipt.stored;
}

Result<std::string> SharedLog::Ask(const Address& member, Asked asked, std::string_view body) {
  const std::string request = std::string(1, static_cast<char>(asked)).append(body);
  const CallOutcome outcome = group_->CallMember(member, request, kAnswerTimeout);
  if (!outcome.answer.ok()) {
    return outcome.may_have_arrived
               ? Commits::Unconfirmed()
               : Error(ErrorCode::kNoPrimary, "MASTERDOWN The group's primary cannot be reached");
  }
  const std::string rest = outcome.answer->substr(outcome.answer->empty() ? 0 : 1);
  if (outcome.answer->starts_with(kUnconfirmed)) return Error(ErrorCode::kUnconfirmed, rest);
  if (!outcome.answer->starts_with(kAnswered)) return Error(rest);
  return rest;
}

std::string SharedLog::Answer(std::string_view request) {
  FieldReader in(request);
  const auto asked = in.Fixed<Asked>();
  const Result<std::string> answer = Serve(asked, in.Rest());
  if (answer.ok()) return kAnswered + *answer;
  const bool unconfirmed = answer.status().code() == ErrorCode::kUnconfirmed;
  return (unconfirmed ? kUnconfirmed : kRefused) + std::string(answer.status().message());
}

Result<std::string> SharedLog::Serve(Asked asked, std::string_view body) {
  switch (asked) {
    case Asked::kStoreItems:
    case Asked::kStoreScripts: {
      TRY(const Receipt receipt, StoreAsPrimary(asked, body));
      return receipt.Encode();
    }
    case Asked::kCatchUp:
      TRY(CatchUp(Receipt::Decode(body)));
      return std::string();
    case Asked::kCompareFiles: {
      FieldReader in(body);
      return CompareFiles(DecodeItems(in));
    }
  }
  return Malformed();
}

Result<SharedLog::Receipt> SharedLog::StoreAsPrimary(Asked asked, std::string_view body) {
  FieldReader in(body);
  if (asked == Asked::kStoreScripts) {
    const ScriptChanges changes = ScriptChanges::Decode(in);
    if (!in.ok()) return Malformed();
    return Commit([&](Work& work) -> Result<bool> {
      TRY(state_.scripts().Store(work, changes));
      return true;
    });
  }
  const uint64_t serial = in.Unsigned();
  const SharedItems items = DecodeItems(in);
  if (!in.ok()) return Malformed();
  TRY(state_.With([&](const Precedence& now) { return CheckRoom(now.record(), items); }));
  return Commit([&](Work& work) -> Result<bool> {
    if (StoredSerial(work) != serial) return false;
    TRY(StoreSharedItems(work, items));
    return true;
  });
}

Result<SharedLog::Receipt> SharedLog::Commit(const std::function<Result<bool>(Work&)>& change) {
  Receipt receipt;
  TRY(engine_.commits().Run([&](Work& work) -> Status {
    TRY(receipt.stored, change(work));
    receipt.serial = StoredSerial(work);
    state_.Notice(work);
    return Ok();
  }));
  const GroupStatus status = group_->status();
  receipt.index = status.commit_index;
  if (!receipt.stored) return receipt;
  // A member that fails to answer has lost touch, and gets the change before it serves data again.
  std::vector<std::future<void>> told;
  for (const MemberStatus& member : status.members) {
    if (!TakesCalls(member)) continue;
    told.push_back(std::async(std::launch::async, [&] { AwaitCatchUp(member.address, receipt); }));
  }
  receipt.caught_up = CatchUp(receipt).ok();
  told.clear();
  return receipt;
}

// Until the group has its key, a member that has yet to apply a new password refuses the call.
void SharedLog::AwaitCatchUp(const Address& member, const Receipt& receipt) {
  const auto deadline = BootTime() + kCatchUpTimeout;
  const auto is_there = [&](const MemberStatus& each) {
    return each.address == member && TakesCalls(each);
  };
  while (Ask(member, Asked::kCatchUp, receipt.Encode()).status().code() == ErrorCode::kNoPrimary &&
         !stopping_ && BootTime() < deadline &&
         std::ranges::any_of(group_->status().members, is_there)) {
    std::this_thread::sleep_for(10ms);
  }
}

Status SharedLog::CatchUp(const Receipt& receipt) {
  const auto deadline = BootTime() + kCatchUpTimeout;
  const auto serial = [](const Precedence& now) { return now.record().serial; };
  while (group_->status().applied_index < receipt.index || state_.With(serial) < receipt.serial) {
    if (stopping_ || BootTime() > deadline) {
      return Error(ErrorCode::kUnconfirmed,
                   "TRYAGAIN The group has the change, but this node has yet to get it");
    }
    std::this_thread::sleep_for(200us);
  }
  // An entry counts as applied once it is in the shards' inboxes.
  const auto replayed = std::make_shared<std::promise<void>>();
  const std::future<void> future = replayed->get_future();
  engine_.scheduler().Submit(nullptr, Job::Kind::kScatter, ShardSet(0),
                             [replayed](Work&) { replayed->set_value(); });
  future.wait_for(kCatchUpTimeout);
  // The log has it, and failures are reported where saving is tried again.
  static_cast<void>(state_.Save());
  return Ok();
}

std::string SharedLog::CompareFiles(const SharedItems& edits) {
  return state_.With([&](const Precedence& own) {
    std::string verdicts;
    for (const auto& [name, item] : edits) {
      verdicts += own.InFiles(name) != item.value ? kFilesDiffer
                  : own.IsEdited(name)            ? kEditedToo
                                                  : kFilesAgree;
    }
    return verdicts;
  });
}

SharedItems SharedLog::AgreedEdits(const GroupStatus& status, SharedItems edits) {
  std::string body;
  EncodeItems(body, edits);
  std::vector<std::string> verdicts{CompareFiles(edits)};
  for (const MemberStatus& member : status.members) {
    if (member.self || member.read_replica) continue;
    if (!TakesCalls(member)) return {};
    Result<std::string> answer = Ask(member.address, Asked::kCompareFiles, body);
    if (!answer.ok() || answer->size() != edits.size()) return {};
    verdicts.push_back(*std::move(answer));
  }
  size_t column = 0;
  for (auto at = edits.begin(); at != edits.end(); ++column) {
    const auto count = [&](char verdict) -> size_t {
      return std::ranges::count(verdicts, verdict, [&](const auto& row) { return row[column]; });
    };
    const bool agreed = count(kFilesDiffer) == 0 && count(kEditedToo) > verdicts.size() / 2;
    at = agreed ? std::next(at) : edits.erase(at);
  }
  return edits;
}

}  // namespace holdfast
