#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/address.h"
#include "replication/membership/local_member.h"

namespace holdfast {

// Bytes that may take several frames. The timeout is for each.
Status SendWhole(Link& link, std::string_view bytes, Link::Duration timeout);
Result<std::string> ReceiveWhole(Link& link, Link::Duration timeout);

// Requests to other nodes, and theirs to this one. A call has a link to itself, so a
// large one delays no other, and the link is kept for the next. Any thread may call it.
class Calls {
 public:
  using Answer = std::function<std::string(std::string_view request)>;

  Calls(Purpose purpose, Answer answer, LocalMember& local_member)
      : purpose_(purpose), answer_(std::move(answer)), local_(local_member) {}

  // See Group::Call.
  CallOutcome Call(const Address& node, std::string_view request, Link::Duration timeout);
  // Answers requests until the link breaks.
  Status Serve(Link& link) const;
  // Closes the links that no call has needed lately.
  void CloseOutdated();

 private:
  struct Line {
    std::unique_ptr<Link> link;
    uint64_t process = 0;  // Of the other side.
    Link::Duration idle_since = {};
  };

  Result<Line> Dial(const std::string& address, Link::Duration timeout);
  // Keeps the line if it works.
  Result<std::string> Exchange(const std::string& address, Line line, std::string_view request,
                               Link::Duration timeout);
  std::optional<Line> TakeIdle(const std::string& address);

  const Purpose purpose_;
  const Answer answer_;
  LocalMember& local_;
  const uint64_t process_ = RandomId();
  std::mutex mutex_;
  std::multimap<std::string, Line> idle_;
};

}  // namespace holdfast
