// Commands of Redis that Holdfast lacks. They have rows so that ACL rules may name them.
#include "node/command/call.h"

namespace holdfast {
namespace {

// MODULE LIST
Status ListModules(Call& call) {
  call.reply().Array(0);
  return Ok();
}

Status NoModules(Call& /*call*/) {
  return Error("ERR modules are not supported; Bloom filters are built in");
}

Status NoClusterBus(Call& /*call*/) {
  return Error("ERR Holdfast has no cluster bus and no nodes.conf: see `holdfast cluster`");
}

constexpr uint32_t kOperator = kAdmin | kDangerous | kNoScript;

// A subcommand, which its parent's HELP shows.
constexpr Command Refused(std::string_view name, int arity, uint32_t flags, Status (*run)(Call&),
                          Family family = Family::kServer) {
  return {.name = name,
          .run = run,
          .arity = arity,
          .flags = flags,
          .family = family,
          .summary = "Returns an error.",
          .differs = "Not supported."};
}

// To a request it is an unknown command, which is how clients find out what a server lacks.
constexpr Command NotBuilt(std::string_view name, int arity, uint32_t flags,
                           Family family = Family::kServer, KeySpec keys = {},
                           KeyAccess access = KeyAccess::kByFlags) {
  return {.name = name,
          .arity = arity,
          .flags = flags | kNotBuilt,
          .family = family,
          .keys = keys,
          .first_key = access};
}

constexpr Command OnArray(std::string_view name, int arity, uint32_t flags) {
  const KeyAccess access = (flags & kWrite) != 0 ? KeyAccess::kWrites : KeyAccess::kReads;
  return NotBuilt(name, arity, flags, Family::kArray, OneKey(), access);
}

constexpr Command kCommands[] = {
    {.name = "module|list",
     .run = ListModules,
     .arity = 2,
     .flags = kOperator | kWhileLoading | kWhileStale,
     .summary = "Lists the loaded modules.",
     .differs = "There are none."},
    Refused("module|load", -3, kOperator, NoModules),
    Refused("module|loadex", -3, kOperator, NoModules),
    Refused("module|unload", 3, kOperator, NoModules),
    Refused("cluster|count-failure-reports", 3, kOperator | kWhileStale, NoClusterBus,
            Family::kCluster),
    Refused("cluster|links", 2, kWhileStale, NoClusterBus, Family::kCluster),
    Refused("cluster|saveconfig", 2, kOperator | kWhileStale, NoClusterBus, Family::kCluster),
    Refused("cluster|syncslots", -3, kOperator | kWhileStale, NoClusterBus, Family::kCluster),
    NotBuilt("debug", -2, kOperator),
    NotBuilt("lolwut", -1, kReadOnly | kFast),
    NotBuilt("pfdebug", 3, kOperator | kWrite, Family::kHyperLogLog, OneKey(2),
             KeyAccess::kReadsAndCaches),
    NotBuilt("pfselftest", 1, kOperator, Family::kHyperLogLog),
    NotBuilt("psync", -3, kOperator),
    NotBuilt("restore-asking", -4, kWrite | kDangerous, Family::kKeyspace, OneKey(),
             KeyAccess::kOverwrites),
    NotBuilt("sync", 1, kOperator),
    NotBuilt("trimslots", -5, kWrite | kDangerous, Family::kKeyspace),
    OnArray("arcount", 2, kReadOnly | kFast),
    OnArray("ardel", -3, kWrite | kFast),
    OnArray("ardelrange", -4, kWrite),
    OnArray("arget", 3, kReadOnly | kFast),
    OnArray("argetrange", 4, kReadOnly),
    OnArray("argrep", -6, kReadOnly),
    OnArray("arinfo", -2, kReadOnly),
    OnArray("arinsert", -3, kWrite | kFast),
    OnArray("arlastitems", -3, kReadOnly),
    OnArray("arlen", 2, kReadOnly | kFast),
    OnArray("armget", -3, kReadOnly | kFast),
    OnArray("armset", -4, kWrite | kFast),
    OnArray("arnext", 2, kReadOnly | kFast),
    OnArray("arop", -5, kReadOnly),
    OnArray("arring", -4, kWrite),
    OnArray("arscan", -4, kReadOnly),
    OnArray("arseek", 3, kWrite | kFast),
    OnArray("arset", -4, kWrite | kFast),
};

}  // namespace

std::span<const Command> ForeignCommands() { return kCommands; }

}  // namespace holdfast
