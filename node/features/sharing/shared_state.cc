#include "node/features/sharing/shared_state.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/clock.h"
#include "node/command/command_table.h"
#include "node/config/group_options.h"
#include "node/config/live_settings.h"
#include "node/config/small_file.h"
#include "node/engine/engine.h"
#include "node/engine/work.h"
#include "node/features/acl/acl.h"
#include "node/features/acl/user.h"
#include "node/features/group_handle.h"
#include "node/features/sharing/stored_record.h"
#include "node/features/sharing/values.h"
#include "node/logging/log.h"
#include "storage/durable/data_directory.h"

namespace holdfast {
namespace {

constexpr size_t kMaxRemovedPasswords = 1024;

// Nothing but the directory says that a node which was grown into a group is a member.
bool StartsSingle(const Settings& settings, const GroupStatus& status) {
  const auto self = std::ranges::find_if(status.members, &MemberStatus::self);
  const bool member = status.members.size() > 1 && self != status.members.end() && self->voter;
  return !member && settings.peers.empty() && !settings.cluster_enabled && !settings.replicaof;
}

SharedValues UsersUnderOtherChannels(Settings settings, const CommandTable& table) {
  using enum ChannelDefault;
  settings.acl_pubsub_default =
      settings.acl_pubsub_default == kAllChannels ? kResetChannels : kAllChannels;
  const Result<Users> users = ReadUsers(settings, table);
  return users.ok() ? ValuesOf(*users) : SharedValues();
}

}  // namespace

Status SharedState::Open() {
  const std::shared_ptr<const Settings> settings = engine_.settings().Get();
  SharedValues files = ValuesOf(*settings);
  files.merge(ValuesOf(acl_.users()));
  const std::scoped_lock locks(save_mutex_, mutex_);
  path_ = fmt::format("{}/{}/SETTINGS", settings->dir, DataDirectory::kName);
  applied_ = files;
  if (!PasswordsIn(*settings).has_users) password_in_files_ = settings->requirepass;
  precedence_ = Precedence(std::move(files));
  leftovers_ = single_ = StartsSingle(*settings, group_->status());
  if (std::error_code unknown; std::filesystem::exists(path_, unknown)) {
    saved_ = (std::ostringstream() << std::ifstream(path_, std::ios::binary).rdbuf()).str();
    const Status recalled =
        single_
            ? Ok()
            : precedence_.Recall(saved_, UnixMs(), UsersUnderOtherChannels(*settings, commands_));
    if (!recalled.ok()) {
      return Error(fmt::format(
          "cannot use {}: {}. Delete it to go on with the group's users and settings, which then "
          "prevail over any that were edited in this node's files",
          path_, recalled.message()));
    }
  }
  Apply(nullptr);
  return Ok();
}

Status SharedState::Save() {
  const std::lock_guard saving(save_mutex_);
  std::unique_lock lock(mutex_);
  const bool needless = single_ && precedence_.record().serial == 0 && saved_.empty();
  if (needless || !std::exchange(unsaved_, false)) return Ok();
  std::string memory = precedence_.Memory();
  lock.unlock();
  Status saved = memory == saved_ ? Ok() : ReplaceSmallFile(path_, memory);
  if (saved.ok()) saved_ = std::move(memory);
  lock.lock();
  unsaved_ = unsaved_ || !saved.ok();
  return saved;
}

void SharedState::Notice(Work& work, bool reloaded) {
  const uint64_t serial = StoredSerial(work);
  std::unique_lock lock(mutex_);
  if (path_.empty()) return;
  leftovers_ = leftovers_ && (serial != 0 || SharedScripts::AnyStored(work));
  if (leftovers_) return;
  const bool news = std::exchange(noticed_serial_, serial) != serial || reloaded;
  const uint64_t notice = news ? ++notices_ : 0;
  lock.unlock();
  scripts_.Notice(work, reloaded);
  if (!news) return;

  const auto record = std::make_shared<SharedRecord>(ReadSharedRecord(work));
  const auto adopt = [this, notice, record](bool committed) {
    if (!committed) {
      // Whether it committed after all shows in what the keyspace holds now, or after a reload.
      return engine_.scheduler().Submit(nullptr, Job::Kind::kBorrow, engine_.all_shards(),
                                        [this](Work& later) {
                                          if (!later.ticket().loading) Notice(later, true);
                                        });
    }
    const std::lock_guard adopting(mutex_);
    if (notice <= adopted_notice_) return;
    adopted_notice_ = notice;
    precedence_.Adopt(std::move(*record));
    Apply(spared_);
  };
  if (!work.ticket().leading) return adopt(true);
  engine_.commits().After(work.HoldForCommit(), adopt);
}

void SharedState::Settle() {
  const std::lock_guard lock(mutex_);
  if (precedence_.settled()) return;
  precedence_.Settle();
  Apply(nullptr);
}

bool SharedState::has_leftovers() const {
  const std::lock_guard lock(mutex_);
  return leftovers_;
}

Status SharedState::DropLeftovers(Work& work) {
  TRY(ClearSharedItems(work));
  TRY(SharedScripts::Clear(work));
  ForgetLeftovers();
  Notice(work);
  return Ok();
}

void SharedState::ForgetLeftovers() {
  const std::lock_guard lock(mutex_);
  leftovers_ = false;
}

void SharedState::Override(const SharedValues& values, const Client* asker) {
  const std::lock_guard lock(mutex_);
  precedence_.Override(values);
  Apply(asker);
}

void SharedState::Spare(const Client* asker) {
  const std::lock_guard lock(mutex_);
  spared_ = asker;
}

bool SharedState::WasRemovedElsewhere(std::string_view user, std::string_view hash) const {
  const std::lock_guard lock(mutex_);
  return removed_elsewhere_.contains({std::string(user), std::string(hash)});
}

std::string SharedState::PasswordHashInEffect() const {
  const std::lock_guard lock(mutex_);
  const auto found = applied_.find(kPasswordItem);
  return found == applied_.end() ? "" : *found->second;
}

void SharedState::NoteInFiles(SharedValues values, const Users* users) {
  {
    const std::lock_guard lock(mutex_);
    if (users != nullptr) {
      values.merge(ValuesOf(*users));
      for (const auto& [name, value] : precedence_.files()) {
        if (name.starts_with(kUserPrefix)) values.try_emplace(name);
      }
    }
    precedence_.NoteInFiles(values);
    unsaved_ = true;
  }
  if (const Status saved = Save(); !saved.ok()) LogWarning(saved.message());
}

void SharedState::UpdatePasswords() {
  const std::lock_guard lock(mutex_);
  ApplyPasswords();
}

void SharedState::Apply(const Client* asker) {
  SharedItems changes = precedence_.TakeChanges();
  std::erase_if(changes, [&](const auto& named) {
    const auto found = applied_.find(named.first);
    return named.second.value == (found == applied_.end() ? std::nullopt : found->second);
  });
  ApplyUsers(changes, asker);
  ApplySettings(changes);
  for (const auto& [name, item] : changes) {
    if (item.value) {
      applied_[name] = item.value;
    } else {
      applied_.erase(name);
    }
  }
  ApplyPasswords();
  unsaved_ = true;
  changed_();
}

void SharedState::ApplyUsers(const SharedItems& changes, const Client* asker) {
  Users users = acl_.users();
  Users former;
  for (const auto& [item_name, item] : changes) {
    if (!item_name.starts_with(kUserPrefix)) continue;
    if (!item.value && item_name == kDefaultUserItem) continue;
    const std::string name = item_name.substr(kUserPrefix.size());
    former[name] = std::exchange(users[name], nullptr);
    if (!item.value) {
      users.erase(name);
      continue;
    }
    User user = *UserFrom(name, *item.value, commands_);
    user.changed_ms = item.made_ms;
    users[name] = std::make_shared<const User>(std::move(user));
  }
  if (former.empty()) return;
  acl_.Replace(users, asker);
  for (const auto& [name, old] : former) {
    if (old == nullptr) continue;
    const auto now = users.find(name);
    NoteChange(*old, now == users.end() ? nullptr : now->second.get(), asker == nullptr);
  }
}

// `user` is null if it is gone. As its clients do, its read replicas outlast a password.
void SharedState::NoteChange(const User& former, const User* user, bool elsewhere) {
  constexpr std::string_view kFollow[] = {"replconf", "peerport"};
  const Command* follow = commands_.FindByName(kFollow[0]);
  const bool may_follow = user != nullptr && follow != nullptr && !user->Check(*follow, kFollow);
  group_->RevokeTickets(former.name, !may_follow);
  if (user == nullptr || !elsewhere) return;
  if (removed_elsewhere_.size() >= kMaxRemovedPasswords) removed_elsewhere_.clear();
  for (const std::string& hash : former.password_hashes) {
    if (!user->HasPassword(hash)) removed_elsewhere_.emplace(former.name, hash);
  }
}

void SharedState::ApplySettings(const SharedItems& changes) {
  for (const auto& [item_name, item] : changes) {
    if (!item_name.starts_with(kSettingPrefix) || item_name == kPasswordItem || !item.value)
      continue;
    const std::string_view change[] = {std::string_view(item_name).substr(kSettingPrefix.size()),
                                       *item.value};
    if (const Status taken = engine_.settings().Change(change); !taken.ok()) {
      LogWarning(fmt::format("This node cannot take the group's {}: {}", Quoted(change[0]),
                             Escaped(taken.message())));
    }
  }
}

void SharedState::ApplyPasswords() {
  const std::shared_ptr<const Settings> settings = engine_.settings().Get();
  const SharedValue key = precedence_.record().Find(kPeerKeyItem).value;
  // Without a key, some member may be of a release that knows no other secret.
  const bool among_old = !key && !single_;
  // CONFIG SET leaves a password in this node's settings that may have been revoked since.
  const bool as_in_files =
      !among_old && password_in_files_ &&
      precedence_.Effective(kDefaultUserItem).value == precedence_.InFiles(kDefaultUserItem);
  GroupPasswords passwords = PasswordsIn(*settings);
  passwords.peers =
      PeerPasswords(acl_.users(), as_in_files ? *password_in_files_ : settings->requirepass,
                    among_old || as_in_files, key, commands_);
  group_->SetPasswords(std::move(passwords));
}

}  // namespace holdfast
