#include "tools/cli/lock/primary_link.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace holdfast::cli {
namespace {

using namespace std::chrono_literals;

bool MayPass(const Status& error) {
  using enum ErrorCode;
  return error.Is(kReadOnly, kLoading, kNoPrimary, kClusterDown, kTryAgain, kBusy, kMisconfigured,
                  kUnblocked);
}

}  // namespace

PrimaryLink::PrimaryLink(Remote first, std::chrono::seconds patience)
    : remote_(std::move(first)), patience_(patience), nodes_{remote_.address} {}

Result<std::optional<Value>> PrimaryLink::Try(const std::vector<std::string>& request,
                                              bool blocks) {
  Result<Value> reply = Exchange(request, blocks);
  if (reply.ok()) return std::optional(*std::move(reply));
  const Status& error = reply.status();
  trouble_ = fmt::format("{}: {}", FormatHostPort(nodes_.front()), error.message());
  if (!ever_connected_) return Error(trouble_);
  const bool answered = connection_ && !connection_->broken();
  if (answered && error.Is(ErrorCode::kMoved)) {
    TRY(const HostPort owner, Destination(error.message()));
    std::erase(nodes_, owner);
    nodes_.push_front(owner);
  } else if (answered && !MayPass(error)) {
    return error;
  } else {
    std::rotate(nodes_.begin(), nodes_.begin() + 1, nodes_.end());
  }
  Disconnect();
  std::this_thread::sleep_for(20ms);
  return std::optional<Value>();
}

Result<Value> PrimaryLink::Exchange(const std::vector<std::string>& request, bool blocks) {
  if (!connection_) TRY(Connect());
  TRY(connection_->Send(std::vector<std::string_view>(request.begin(), request.end())));
  // Asking again would lose the place in line, so the server is watched from another connection.
  while (blocks && !connection_->AwaitReply(patience_)) {
    Result<Connection> probe = remote_.At(nodes_.front()).Connect(patience_);
    if (probe.ok() && (probe->Call({"PING"}).ok() || !probe->broken())) continue;
    Disconnect();
    return Error("no answer");
  }
  return connection_->Receive();
}

Status PrimaryLink::Connect() {
  TRY(Connection opened, remote_.At(nodes_.front()).Connect(patience_));
  // A user who may not ask this knows only the nodes that it is sent to.
  const Result<Value> status = opened.Call({"HOLDFAST", "STATUS"});
  if (opened.broken()) return status.status();
  if (status.ok()) {
    std::vector<std::string> addresses{status->Field("primary").text};
    const Value members = status->Field("members");
    for (const Value& member : members.elements) addresses.push_back(member.Field("address").text);
    for (const std::string& text : addresses) {
      if (const Result<HostPort> address = ParseHostPort(text); address.ok()) Learn(*address);
    }
  }
  connection_ = std::move(opened);
  ever_connected_ = true;
  return Ok();
}

void PrimaryLink::Learn(const HostPort& address) {
  if (std::ranges::find(nodes_, address) == nodes_.end()) nodes_.push_back(address);
}

// "MOVED slot host:port". An IPv6 address has no brackets there, and no host means the same one.
Result<HostPort> PrimaryLink::Destination(std::string_view moved) const {
  const std::string_view endpoint = moved.substr(moved.rfind(' ') + 1);
  const size_t colon = endpoint.rfind(':');
  TRY(HostPort address, ParseHostPort(fmt::format("host:{}", endpoint.substr(colon + 1))));
  address.host = colon == 0 ? nodes_.front().host : endpoint.substr(0, colon);
  return address;
}

}  // namespace holdfast::cli
