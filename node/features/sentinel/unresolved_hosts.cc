#include "node/features/sentinel/unresolved_hosts.h"

#include <arpa/inet.h>

#include <chrono>
#include <utility>

#include "base/sockets.h"

namespace holdfast {
namespace {

bool IsName(const std::string& host) {
  in_addr ip{};
  return host.find(':') == std::string::npos && inet_pton(AF_INET, host.c_str(), &ip) != 1;
}

}  // namespace

std::set<std::string> UnresolvedHosts::Among(const GroupStatus& status) {
  std::map<std::string, bool> resolves;
  for (const MemberStatus& member : status.members) {
    if (IsName(member.address.host)) resolves[member.address.host] = false;
  }
  for (const MemberStatus& member : status.members) {
    if (member.self || member.reachable) resolves.erase(member.address.host);
  }

  std::set<std::string> unresolved;
  bool any_new = false;
  const std::lock_guard lock(mutex_);
  for (auto& [host, resolved] : resolves) {
    const auto known = resolves_.find(host);
    any_new = any_new || known == resolves_.end();
    resolved = known != resolves_.end() && known->second;
    if (!resolved) unresolved.insert(host);
  }
  resolves_ = std::move(resolves);
  if (any_new) {
    std::call_once(started_, [this] {
      resolver_.Start("sentinel-names", std::chrono::seconds(1), [this] { Round(); });
    });
    resolver_.Notify();
  }
  return unresolved;
}

void UnresolvedHosts::Round() {
  std::unique_lock lock(mutex_);
  const std::map<std::string, bool> wanted = resolves_;
  for (const auto& [host, before] : wanted) {
    if (resolver_.stopping()) return;
    lock.unlock();
    const bool resolved = Resolve(host).ok();
    lock.lock();
    if (const auto still = resolves_.find(host); still != resolves_.end()) still->second = resolved;
  }
}

}  // namespace holdfast
