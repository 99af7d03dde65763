#include "node/features/sharing/precedence.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "node/features/scripting/sha1.h"

namespace holdfast {
namespace {

constexpr uint64_t kMemoryFormat = 1;

auto Tied(const SharedItems::value_type& named) {
  return std::tie(named.first, named.second.version, named.second.value);
}

}  // namespace

Precedence::Precedence(SharedValues files)
    : files_(std::move(files)), digest_of_users_(DigestOfUsers(files_)) {
  EncodeItems(encoded_files_, ItemsOf(files_, 0, 0));
}

std::string Precedence::Memory() const {
  SharedItems settled_edits;
  SharedItems unsettled_edits;
  for (const auto& [name, own] : overrides_) {
    if (own.edit) (own.unsettled ? unsettled_edits : settled_edits).emplace(name, own.item);
  }
  std::string out;
  PutField(out, kMemoryFormat);
  PutField(out, record_.serial);
  PutField(out, loaded_at_last_start_);
  EncodeItems(out, record_.items);
  out += encoded_files_;
  EncodeItems(out, ItemsOf(noted_in_files_, 0, 0));
  EncodeItems(out, settled_edits);
  EncodeItems(out, unsettled_edits);
  return Sha1Hex(out) + out;
}

Status Precedence::Recall(std::string_view memory, int64_t now_ms, const SharedValues& same_lines) {
  FieldReader in(memory);
  const std::string_view checksum = in.Take(kSha1HexSize);
  if (!in.ok() || checksum != Sha1Hex(memory.substr(kSha1HexSize))) return Error("it is damaged");
  if (in.Unsigned() != kMemoryFormat) return Error("it is from a newer release");
  const uint64_t serial = in.Unsigned();
  loaded_at_last_start_ = in.Unsigned();
  SetRecord({serial, DecodeItems(in)});
  SharedItems former_files = DecodeItems(in);
  const SharedItems noted = DecodeItems(in);
  for (const bool unsettled : {false, true}) {
    for (const auto& [name, item] : DecodeItems(in)) overrides_[name] = {item, true, unsettled};
  }
  if (!in.ok()) return Error("it is damaged");

  for (const auto& [name, value] : files_) former_files.try_emplace(name);
  constexpr char kChannelsItem[] = "setting:acl-pubsub-default";
  const bool other_channels = former_files[kChannelsItem].value != InFiles(kChannelsItem);
  for (const auto& [name, former] : former_files) {
    if (other_channels && same_lines.contains(name) && same_lines.at(name) == former.value)
      continue;
    if (InFiles(name) == former.value) continue;
    if (noted.contains(name) && InFiles(name) == noted.at(name).value) continue;
    overrides_[name] = {{InFiles(name), record_.Find(name).version, now_ms}, true, true};
  }
  for (const auto& [name, own] : overrides_) changed_.insert(name);
  DropOverruled();
  return Ok();
}

void Precedence::Adopt(SharedRecord record) {
  if (!settled_ && record.serial < record_.serial) {
    waiting_ = std::move(record);
    return;
  }
  waiting_.reset();
  SetRecord(std::move(record));
  DropOverruled();
}

void Precedence::SetRecord(SharedRecord record) {
  std::vector<SharedItems::value_type> differing;
  std::ranges::set_symmetric_difference(record_.items, record.items, std::back_inserter(differing),
                                        {}, Tied, Tied);
  for (const auto& [name, item] : differing) changed_.insert(name);
  // This one also speaks of users that it does not name.
  if (record_.Find(kLoadedUsersItem) != record.Find(kLoadedUsersItem)) {
    for (const auto& [name, value] : files_) changed_.insert(name);
  }
  record_ = std::move(record);
}

void Precedence::DropOverruled() {
  // The file that ACL LOAD read on another member is no news, and must not undo what came after.
  const SharedItem loaded = record_.Find(kLoadedUsersItem);
  const bool loaded_already =
      !settled_ && loaded.version != loaded_at_last_start_ && loaded.value == digest_of_users_;
  for (auto at = overrides_.begin(); at != overrides_.end();) {
    Overriding& own = at->second;
    const SharedItem shared = record_.Find(at->first);
    const bool changed_again =
        !own.edit && shared.version == offered_version_ && shared.value != own.item.value;
    const bool holds = shared.version == own.item.version || shared.version == 0 || changed_again ||
                       (own.unsettled && shared.made_ms < own.item.made_ms);
    const bool no_news = loaded_already && own.unsettled && at->first.starts_with(kUserPrefix);
    own.item.version = shared.version;
    if (holds && !no_news) {
      ++at;
      continue;
    }
    if (!own.edit && shared.value != own.item.value) ++overruled_;
    changed_.insert(at->first);
    at = overrides_.erase(at);
  }
}

void Precedence::Settle() {
  if (settled_) return;
  if (waiting_) SetRecord(*std::exchange(waiting_, std::nullopt));
  DropOverruled();
  settled_ = true;
  loaded_at_last_start_ = record_.Find(kLoadedUsersItem).version;
  for (auto& [name, own] : overrides_) own.unsettled = false;
}

void Precedence::Override(const SharedValues& values) {
  for (const auto& [name, value] : values) {
    changed_.insert(name);
    const uint64_t version = record_.Find(name).version;
    // Nothing need be kept of a user who has only come and gone.
    if (!value && version == 0 && !InFiles(name) && offered_version_ == 0) {
      overrides_.erase(name);
    } else {
      overrides_[name] = {{value, version}};
    }
  }
}

SharedValues Precedence::Unshared() const {
  SharedValues values;
  for (const auto& [name, own] : overrides_) {
    if (!own.edit) values.emplace(name, own.item.value);
  }
  return values;
}

bool Precedence::has_unshared() const {
  return std::ranges::any_of(overrides_, [](const auto& named) { return !named.second.edit; });
}

SharedItems Precedence::DisputedEdits() const {
  SharedItems disputed;
  for (const auto& [name, own] : overrides_) {
    SharedItem shared = record_.Find(name);
    if (!own.edit || shared.version == 0 || shared.value == own.item.value) continue;
    shared.value = own.item.value;
    disputed.emplace(name, std::move(shared));
  }
  return disputed;
}

bool Precedence::IsEdited(std::string_view name) const {
  const auto found = overrides_.find(name);
  return found != overrides_.end() && found->second.edit;
}

SharedValue Precedence::InFiles(std::string_view name) const {
  const auto found = files_.find(name);
  return found == files_.end() ? std::nullopt : found->second;
}

void Precedence::NoteInFiles(const SharedValues& values) {
  for (const auto& [name, value] : values) noted_in_files_[name] = value;
}

SharedItem Precedence::Effective(std::string_view name) const {
  if (const auto own = overrides_.find(name); own != overrides_.end()) {
    return {own->second.item.value};
  }
  SharedItem shared = record_.Find(name);
  return shared.version != 0 ? std::move(shared) : SharedItem{InFiles(name)};
}

SharedItems Precedence::TakeChanges() {
  SharedItems items;
  for (const std::string& name : std::exchange(changed_, {})) items.emplace(name, Effective(name));
  return items;
}

}  // namespace holdfast
