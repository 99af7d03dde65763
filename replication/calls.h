#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "replication/presence.h"

namespace holdfast {

// Requests to nodes of other groups, and theirs to this one. A call has a link to itself, so a
// large one delays no other, and the link is kept for the next. Any thread may call it.
class Calls {
 public:
  Calls(const GroupOptions& options, Presence& presence) : options_(options), presence_(presence) {}

  // See Group::Call.
  CallOutcome Call(const Address& node, std::string_view request, Link::Duration timeout);
  // Answers requests until the link breaks.
  Status Serve(Link& link) const;

 private:
  struct Idle {
    std::unique_ptr<Link> link;
    Link::Duration since;
  };

  std::unique_ptr<Link> TakeIdle(const std::string& address);
  void Keep(const std::string& address, std::unique_ptr<Link> link);

  const GroupOptions& options_;
  Presence& presence_;
  std::mutex mutex_;
  std::multimap<std::string, Idle> idle_;
};

}  // namespace holdfast
