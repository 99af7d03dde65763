#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/remote.h"

namespace holdfast::cli {

// A connection that finds its way to the primary that owns a key, across failovers and slot moves.
// One thread at a time.
class PrimaryLink {
 public:
  // A node that is silent for `patience` is given up.
  PrimaryLink(Remote first, std::chrono::seconds patience);

  // Adds a node to those that it tries.
  void Learn(const HostPort& address);
  // Makes one attempt, which lasts for as long as the server shows signs of life if the request
  // `blocks`. No value means that the request may or may not have run, and should be sent again.
  // An error is final.
  Result<std::optional<Value>> Try(const std::vector<std::string>& request, bool blocks = false);
  // Why the last attempt gave no value.
  const std::string& trouble() const { return trouble_; }
  void Disconnect() { connection_.reset(); }

 private:
  Result<Value> Exchange(const std::vector<std::string>& request, bool blocks);
  Status Connect();
  Result<HostPort> Destination(std::string_view moved) const;

  Remote remote_;
  std::chrono::seconds patience_;
  std::deque<HostPort> nodes_;  // The first is in use.
  std::optional<Connection> connection_;
  std::string trouble_;
  bool ever_connected_ = false;
};

}  // namespace holdfast::cli
