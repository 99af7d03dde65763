#include <fmt/core.h>

#include "node/command/call.h"
#include "node/command/client.h"
#include "node/command/dispatcher.h"
#include "node/features/tracking/client_tracking.h"
#include "node/features/tracking/tracking.h"

namespace holdfast {
namespace {

using Mode = Tracker::Mode;

struct TrackingOptions {
  int64_t redirect = 0;
  bool broadcast = false;
  bool opt_in = false;
  bool opt_out = false;
  bool no_loop = false;
  std::vector<std::string_view> prefixes;
};

Result<TrackingOptions> ParseOptions(Call& call) {
  TrackingOptions options;
  for (size_t at = 3; at < call.ArgCount(); ++at) {
    const bool has_value = at + 1 < call.ArgCount();
    if (call.ArgIs(at, "redirect") && has_value) {
      if (options.redirect != 0)
        return Error("ERR A client can only redirect to a single other client");
      TRY(options.redirect, call.Integer(++at));
      if (call.client().dispatcher.clients().Find(options.redirect) == nullptr) {
        return Error("ERR The client ID you want redirect to does not exist");
      }
    } else if (call.ArgIs(at, "prefix") && has_value) {
      options.prefixes.push_back(call.Arg(++at));
    } else if (call.ArgIs(at, "bcast")) {
      options.broadcast = true;
    } else if (call.ArgIs(at, "optin")) {
      options.opt_in = true;
    } else if (call.ArgIs(at, "optout")) {
      options.opt_out = true;
    } else if (call.ArgIs(at, "noloop")) {
      options.no_loop = true;
    } else {
      return SyntaxError();
    }
  }
  return options;
}

Result<Mode> ModeFor(const TrackingOptions& options, const Tracker* former) {
  const auto was = [&](Mode mode) { return former != nullptr && former->mode == mode; };
  if (!options.broadcast && !options.prefixes.empty()) {
    return Error("ERR PREFIX option requires BCAST mode to be enabled");
  }
  if (former != nullptr && was(Mode::kBroadcast) != options.broadcast) {
    return Error(
        "ERR You can't switch BCAST mode on/off before disabling tracking for this client, and "
        "then "
        "re-enabling it with a different mode.");
  }
  if (options.broadcast && (options.opt_in || options.opt_out)) {
    return Error("ERR OPTIN and OPTOUT are not compatible with BCAST");
  }
  if (options.opt_in && options.opt_out)
    return Error("ERR You can't specify both OPTIN mode and OPTOUT mode");
  if ((options.opt_in && was(Mode::kOptOut)) || (options.opt_out && was(Mode::kOptIn))) {
    return Error(
        "ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and "
        "then "
        "re-enabling it with a different mode.");
  }
  if (options.broadcast) return Mode::kBroadcast;
  return options.opt_in ? Mode::kOptIn : options.opt_out ? Mode::kOptOut : Mode::kEveryRead;
}

// A prefix in the set that begins with this one, or that this one begins with. None of them
// overlap.
const std::string* FindOverlap(const std::set<std::string>& prefixes, const std::string& prefix) {
  auto next = prefixes.lower_bound(prefix);
  if (next != prefixes.end() && next->starts_with(prefix)) return &*next;
  return next != prefixes.begin() && prefix.starts_with(*--next) ? &*next : nullptr;
}

Result<std::set<std::string>> NewPrefixes(const TrackingOptions& options, const Tracker* former) {
  constexpr std::string_view kRule = "Prefixes for a single client must not overlap.";
  std::set<std::string> prefixes;
  for (const std::string_view given : options.prefixes) {
    const std::string prefix(given);
    if (const std::string* other =
            former != nullptr ? FindOverlap(former->prefixes, prefix) : nullptr) {
      return Error(fmt::format("ERR Prefix '{}' overlaps with an existing prefix '{}'. {}", prefix,
                               *other, kRule));
    }
    if (const std::string* other = FindOverlap(prefixes, prefix)) {
      return Error(fmt::format("ERR Prefix '{}' overlaps with another provided prefix '{}'. {}",
                               *other, prefix, kRule));
    }
    prefixes.insert(prefix);
  }
  if (options.broadcast && prefixes.empty()) prefixes.emplace();
  return prefixes;
}

// CLIENT TRACKING ON | OFF [REDIRECT id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]
Status SetTracking(Call& call) {
  Client& client = call.client();
  TRY(const TrackingOptions options, ParseOptions(call));
  if (call.ArgIs(2, "off")) {
    Tracking::Stop(client);
    return call.ReplyOk();
  }
  if (!call.ArgIs(2, "on")) return SyntaxError();
  const Tracker* former = ClientTracking::TrackerOf(client);
  TRY(const Mode mode, ModeFor(options, former));
  TRY(const std::set<std::string> prefixes, NewPrefixes(options, former));
  Tracker& tracker = call.state<Tracking>().Start(client, mode, prefixes);
  tracker.skips_own_writes = options.no_loop;
  tracker.redirect = options.redirect;
  tracker.redirect_broken = false;
  client.report.redirect = options.redirect;
  return call.ReplyOk();
}

// CLIENT CACHING YES | NO
Status Caching(Call& call) {
  Client& client = call.client();
  const Tracker* tracker = ClientTracking::TrackerOf(client);
  if (tracker == nullptr) {
    return Error(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or "
        "OPTOUT mode enabled");
  }
  const bool yes = call.ArgIs(2, "yes");
  if (!yes && !call.ArgIs(2, "no")) return SyntaxError();
  if (tracker->mode != (yes ? Mode::kOptIn : Mode::kOptOut)) {
    return Error(
        fmt::format("ERR CLIENT CACHING {} is only valid when tracking is enabled in {} mode.",
                    yes ? "YES" : "NO", yes ? "OPTIN" : "OPTOUT"));
  }
  client.caching = yes ? Client::Caching::kYes : Client::Caching::kNo;
  return call.ReplyOk();
}

Status GetRedirect(Call& call) { return call.ReplyInteger(call.client().report.redirect.get()); }

// CLIENT TRACKINGINFO
Status TrackingInfo(Call& call) {
  const Client& client = call.client();
  const Tracker* on = ClientTracking::TrackerOf(client);
  const Tracker off;
  const Tracker& tracker = on != nullptr ? *on : off;
  std::vector<std::pair<std::string_view, bool>> flags = {
      {on != nullptr ? "on" : "off", true},
      {"bcast", tracker.mode == Mode::kBroadcast},
      {"optin", tracker.mode == Mode::kOptIn},
      {"caching-yes", client.caching == Client::Caching::kYes},
      {"optout", tracker.mode == Mode::kOptOut},
      {"caching-no", client.caching == Client::Caching::kNo},
      {"noloop", tracker.skips_own_writes},
      {"broken_redirect", tracker.redirect_broken},
  };
  std::erase_if(flags, [](const auto& flag) { return !flag.second; });
  Reply& reply = call.reply();
  reply.Map(3);
  reply.Bulk("flags");
  reply.Set(flags.size());
  for (const auto& flag : flags) reply.Bulk(flag.first);
  reply.Bulk("redirect");
  reply.Integer(client.report.redirect);
  reply.Bulk("prefixes");
  reply.Array(tracker.prefixes.size());
  for (const std::string& prefix : tracker.prefixes) reply.Bulk(prefix);
  return Ok();
}

constexpr uint32_t kFlags = kNoScript | kWhileLoading | kWhileStale;
constexpr Family kFamily = Family::kConnection;

constexpr Command kCommands[] = {
    {.name = "client|tracking",
     .run = SetTracking,
     .arity = -3,
     .flags = kFlags,
     .family = kFamily,
     .syntax = "ON | OFF [REDIRECT id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
     .summary = "Asks to be told when keys that the client may have cached change.",
     .differs = "With BCAST, keys on different shards come in different messages."},
    {.name = "client|caching",
     .run = Caching,
     .arity = 3,
     .flags = kFlags | kSetsNextRequest,
     .family = kFamily,
     .syntax = "YES | NO",
     .summary = "Says whether the next command's keys are tracked."},
    {.name = "client|getredir",
     .run = GetRedirect,
     .arity = 2,
     .flags = kFlags,
     .family = kFamily,
     .summary = "Gives the ID of the client that gets this one's invalidations."},
    {.name = "client|trackinginfo",
     .run = TrackingInfo,
     .arity = 2,
     .flags = kFlags,
     .family = kFamily,
     .summary = "Describes the connection's tracking."},
};

}  // namespace

std::span<const Command> TrackingCommands() { return kCommands; }

}  // namespace holdfast
