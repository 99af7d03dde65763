#include "replication/transport/client_port.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/address.h"
#include "base/proof.h"
#include "base/resp/connection.h"

namespace holdfast {
namespace {

std::string ListingProof(const std::string& secret, const Address& primary) {
  return ProofOf(secret, "holdfast listed by " + AddressText(primary));
}

Result<resp::Value> Call(resp::Connection& connection, const std::vector<std::string>& words) {
  Result<resp::Value> reply = connection.Call(words);
  if (reply.ok() || connection.broken()) return reply;
  return Error(fmt::format("it answered {:?}", reply.status().message()));
}

struct Answer {
  std::string ip;
  std::string line;
};

// Without a password it does not log in.
Result<Answer> CallClientPort(const Address& node, const std::string& user,
                              const std::string& password, const TlsSource& tls,
                              const std::vector<std::string>& words) {
  constexpr std::chrono::seconds kTimeout(1);
  const std::shared_ptr<const TlsContext> context = tls ? tls(TlsRole::kClient) : nullptr;
  TRY(resp::Connection connection, resp::Connection::Open({.address = node,
                                                           .connect_timeout = kTimeout,
                                                           .timeout = kTimeout,
                                                           .tls = context.get(),
                                                           .max_reply_bytes = 1024}));
  if (!password.empty()) TRY(Call(connection, {"AUTH", user.empty() ? "default" : user, password}));
  TRY(resp::Value reply, Call(connection, words));
  return Answer{connection.ip(), std::move(reply.text)};
}

}  // namespace

Result<SourcePort> AskForPeerPort(const Address& node, const GroupPasswords& passwords,
                                  const TlsSource& tls) {
  TRY(const Answer answer,
      CallClientPort(node, passwords.source_user, passwords.source, tls, {"REPLCONF", "PEERPORT"}));
  const std::string& line = answer.line;
  uint16_t port = 0;
  const size_t space = line.find(' ');
  if (space != std::string::npos) std::from_chars(line.data(), line.data() + space, port);
  if (port == 0) return Error("it is not a Holdfast server");
  return SourcePort{{answer.ip, port}, line.substr(space + 1)};
}

Status SayListed(const Address& node, const Address& primary,
                 const std::vector<std::string>& secrets, const TlsSource& tls) {
  std::string proofs;
  for (const std::string& secret : secrets) proofs += ListingProof(secret, primary);
  return CallClientPort(node, "", "", tls,
                        {"HOLDFAST", "LISTED", primary.host, std::to_string(primary.port), proofs})
      .status();
}

bool ProvesListing(std::string_view proofs, const Address& primary,
                   const std::vector<std::string>& secrets) {
  return std::ranges::any_of(secrets, [&](const std::string& secret) {
    const std::string right = ListingProof(secret, primary);
    for (std::string_view rest = proofs; rest.size() >= right.size();
         rest.remove_prefix(right.size())) {
      if (SameProof(rest.substr(0, right.size()), right)) return true;
    }
    return false;
  });
}

}  // namespace holdfast
