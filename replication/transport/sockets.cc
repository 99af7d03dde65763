#include "replication/transport/sockets.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/address.h"
#include "base/proof.h"
#include "base/tls/blocking_stream.h"

namespace holdfast {
namespace {

std::string ListingProof(const std::string& secret, const Address& primary) {
  return ProofOf(secret, "holdfast listed by " + AddressText(primary));
}

// Sends a command whose reply is one line, and returns that line.
Result<std::string> Call(BlockingStream& stream, const std::vector<std::string>& words) {
  std::string request = fmt::format("*{}\r\n", words.size());
  for (const std::string& word : words) request += fmt::format("${}\r\n{}\r\n", word.size(), word);
  TRY(stream.Write(request));
  std::string line;
  for (char next = 0; line.size() < 1024 && !line.ends_with("\r\n"); line += next) {
    TRY(stream.Read({&next, 1}));
  }
  line.resize(line.size() - 2);
  if (line.starts_with('-')) return Error(fmt::format("it answered {:?}", line.substr(1)));
  return line;
}

struct Answer {
  std::string ip;
  std::string line;
};

// Without a password it does not log in.
Result<Answer> CallClientPort(const Address& node, const std::string& user,
                              const std::string& password, const TlsSource& tls,
                              const std::vector<std::string>& words) {
  TRY(const Outgoing connected, ConnectTo(node));
  BlockingStream stream(connected.socket.fd());
  if (tls) TRY(stream.StartTls(*tls(TlsRole::kClient), ""));
  if (!password.empty()) TRY(Call(stream, {"AUTH", user.empty() ? "default" : user, password}));
  TRY(std::string line, Call(stream, words));
  return Answer{connected.ip, std::move(line)};
}

}  // namespace

Result<SourcePort> AskForPeerPort(const Address& node, const GroupPasswords& passwords,
                                  const TlsSource& tls) {
  TRY(const Answer answer,
      CallClientPort(node, passwords.source_user, passwords.source, tls, {"REPLCONF", "PEERPORT"}));
  const std::string& line = answer.line;
  uint16_t port = 0;
  const size_t space = line.find(' ');
  if (line.starts_with('+') && space != std::string::npos)
    std::from_chars(line.data() + 1, line.data() + space, port);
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
