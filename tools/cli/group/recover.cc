#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <iostream>
#include <tuple>

#include "base/address.h"
#include "replication/log/stored_form.h"
#include "tools/cli/subcommand.h"
#include "tools/cli/survey.h"

namespace holdfast::cli {
namespace {

// Says what each other member means for the data, and refuses if recovery would lose more than it
// must.
Status Assess(const NodeReport& survivor) {
  size_t voters = 0;
  size_t answering = 0;
  NodeReport newest = survivor;
  for (const ListedMember& member : survivor.members) {
    if (member.kind == "read-replica") continue;
    const size_t votes = member.kind == "learner" ? 0 : 1;
    voters += votes;
    const Result<NodeReport> report = AskMember(survivor, member);
    if (!report.ok()) {
      fmt::print("{}\n", report.status().message());
      continue;
    }
    const std::string address = FormatHostPort(member.address);
    if (report->IsPrimary()) return Error(fmt::format("{} is a working primary", address));
    const bool damaged = report->IsDamaged();
    fmt::print("{}: its log ends at entry {} of term {}{}\n", address, report->last_index,
               report->last_term, damaged ? "; it has lost the rest, and casts no vote" : "");
    answering += damaged ? 0 : votes;
    if (std::tie(report->last_term, report->last_index) >
        std::tie(newest.last_term, newest.last_index)) {
      newest = *report;
    }
  }
  if (voters > 1 && 2 * answering > voters) {
    return Error("a majority is running, and elects a primary once its nodes reach each other");
  }
  if (newest.node_id != survivor.node_id) {
    return Error(fmt::format("{} has a newer log, so recover that node instead",
                             FormatHostPort(newest.node.address)));
  }
  return Ok();
}

bool Confirmed(const Arguments& arguments) {
  if (arguments.options.contains("yes")) return true;
  fmt::print("Type 'recover' to go on:\n");
  std::string answer;
  return std::cin >> answer && answer == "recover";
}

Status CheckSnapshot(const Store& store) {
  TRY(const auto reader, store.ReadSnapshot());
  while (true) {
    const Result<std::optional<std::string>> chunk = reader->NextChunk();
    if (!chunk.ok()) return Damaged(store.path(), chunk.status());
    if (!*chunk) return Ok();
  }
}

Result<std::unique_ptr<Store>> OpenStopped(Disk& disk, const std::string& dir) {
  struct stat found {};
  if (::stat(fmt::format("{}/{}/.", dir, DataDirectory::kName).c_str(), &found) != 0) {
    return Error(fmt::format("cannot find a node's data in {}: {}", dir,
                             std::generic_category().message(errno)));
  }
  // The server could not open the files that another user adds.
  if (found.st_uid != ::geteuid()) {
    return Error(fmt::format("run this as the owner of the data, user {}", found.st_uid));
  }
  TRY(auto store, Store::Open(disk, dir, RandomId()));
  TRY(CheckSnapshot(*store));
  return store;
}

Status RecoverDirectory(const std::string& dir, const Arguments& arguments) {
  Disk disk;
  TRY(const std::unique_ptr<Store> store, OpenStopped(disk, dir));
  TRY(const consensus::StoredState stored, LoadStoredState(*store));
  const Store::Contents contents = store->contents();
  const bool alone = NewestMembers(stored).members.size() <= 1;
  const std::optional<Store::Damage>& damage = store->damage();
  if (!damage && alone) return Error(fmt::format("{} needs no recovery", dir));
  if (damage) fmt::print("{}\n\n", Damaged(store->path(), damage->what).message());
  fmt::print("This makes {} the data of a single node, with its log up to entry {}.\n", dir,
             contents.last_index);
  if (damage) {
    fmt::print(
        "- Acknowledged writes after that are lost, and what is left of them is deleted.\n"
        "- Its read replicas will copy it anew. One may have more: see REPLICAOF NO ONE.\n");
  }
  if (!alone) {
    fmt::print(
        "- Writes in its log that were never acknowledged take effect.\n"
        "- It leaves its group for good. If that goes on, there will be two primaries.\n");
  }
  if (!Confirmed(arguments)) return Error("nothing was changed");
  TRY(store->OpenForWriting());
  TRY(store->Write(Founding(contents, RandomId(), {{{contents.identity.node_id, "", true}}})));
  TRY(store->Close());
  fmt::print("Done. The server can start on {} now.\n", dir);
  return Ok();
}

// A node that doubts the password names a file, whose creation shows access to its disk.
Status AskToRecover(const Remote& node) {
  const std::vector<std::string> request{"HOLDFAST", "RECOVER"};
  Status asked = node.Call(request).status();
  const std::string_view refusal = asked.message();
  if (!refusal.ends_with("/allow-recover")) return asked;
  const std::string permit(refusal.substr(refusal.find(" /") + 1));
  if (!std::ofstream(permit, std::ios::app)) return asked;
  Status permitted = node.Call(request).status();
  std::remove(permit.c_str());  // It is left if the node runs on another machine.
  return permitted;
}

Status Run(const Arguments& arguments) {
  const std::string& dir = arguments.options.at("dir");
  if (!dir.empty()) return RecoverDirectory(dir, arguments);
  TRY(const Remote node, Remote::OneFromArguments(arguments));
  TRY(const NodeReport survivor, AskStatus(node));
  const std::string address = FormatHostPort(node.address);
  if (survivor.members.empty()) return Error(fmt::format("{} belongs to no group", address));
  TRY(Assess(survivor));
  fmt::print(
      "\nThis makes {} the only member of a new group.\n"
      "- Acknowledged writes that only the missing nodes stored are lost.\n"
      "- Writes in its log that were never acknowledged take effect.\n"
      "- If the missing nodes are in fact running, there will be two primaries.\n"
      "- Every other node must be emptied before it can join again.\n",
      address);
  if (!Confirmed(arguments)) return Error("nothing was changed");
  TRY(AskToRecover(node));
  TRY(FindPrimary(node));
  fmt::print("{} is the primary. Add nodes with `holdfast member add`.\n", address);
  return Ok();
}

}  // namespace

Subcommand RecoverSubcommand() {
  std::vector<Option> options = Remote::Options();
  options.push_back({"dir", "", "instead of a running node: the --dir of a stopped one"});
  options.push_back({"yes", nullptr, "do not ask before going on"});
  return {
      .name = "recover",
      .usage = "",
      .summary = "Go on from one node's data, after the loss of a majority or of part of a log.",
      .options = std::move(options),
      .run = Run};
}

}  // namespace holdfast::cli
