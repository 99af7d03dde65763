#include "replication/transport/handshake.h"

#include <fmt/core.h>
#include <openssl/rand.h>

#include <algorithm>

#include "base/proof.h"
#include "replication/transport/wire.h"

namespace holdfast {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kVersion = 1;
constexpr size_t kNonceBytes = 32;
constexpr auto kTimeout = 2s;

unsigned char* Bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string Nonce() {
  std::string nonce(kNonceBytes, '\0');
  INVARIANT(RAND_bytes(Bytes(nonce), kNonceBytes) == 1);
  return nonce;
}

// The side is part of it, so that a proof cannot be sent back as its own answer.
std::string Proof(const std::string& secret, std::string_view side, const std::string& challenge,
                  const std::string& hello) {
  return ProofOf(secret,
                 fmt::format("holdfast {} {} {}{}", side, challenge.size(), challenge, hello));
}

// The secret that one of the frame's proofs was made with.
Result<std::string> ProvenSecret(const peer::Frame& frame, const Secrets& secrets,
                                 std::string_view side, const std::string& challenge,
                                 const std::string& hello) {
  for (const std::string& secret : secrets) {
    const std::string right = Proof(secret, side, challenge, hello);
    const auto is_right = [&](const std::string& given) { return SameProof(given, right); };
    if (is_right(frame.proof()) || std::ranges::any_of(frame.more_proofs(), is_right))
      return secret;
  }
  return Error("the peer secrets differ");
}

Result<Hello> ParseHello(const peer::Frame& frame) {
  peer::Hello hello;
  if (!hello.ParseFromString(frame.hello()) || hello.version() != kVersion ||
      !peer::Hello::Purpose_IsValid(hello.purpose())) {
    return Error(fmt::format("the node speaks only version {} of the peer protocol", kVersion));
  }
  return Hello{static_cast<Purpose>(hello.purpose()), FromWire(hello.card()), hello.to()};
}

}  // namespace

Result<Greeted> Greet(Network& network, const Address& endpoint, const Hello& hello,
                      const Secrets& secrets, Link::Duration patience,
                      const Network::DialWatch& watch) {
  peer::Frame first;
  using enum Network::Carrier;
  const Network::Carrier carrier = hello.purpose == Purpose::kMessages ? kDirect : kGrpc;
  TRY(std::unique_ptr<Link> link, network.Dial(endpoint, first, patience, carrier, watch));
  peer::Hello wire;
  wire.set_version(kVersion);
  wire.set_purpose(static_cast<peer::Hello::Purpose>(hello.purpose));
  *wire.mutable_card() = ToWire(hello.card);
  wire.set_to(hello.to);
  wire.set_nonce(Nonce());
  peer::Frame greeting;
  greeting.set_hello(wire.SerializeAsString());
  const std::string challenge = first.challenge() + link->dialer_certificate();
  for (const std::string& secret : secrets) {
    *(greeting.proof().empty() ? greeting.mutable_proof() : greeting.add_more_proofs()) =
        Proof(secret, "dialer", challenge, greeting.hello());
  }
  TRY(link->Send(greeting, kTimeout));
  peer::Frame answer;
  TRY(link->Receive(answer, kTimeout));
  TRY(ProvenSecret(answer, secrets, "listener", challenge, greeting.hello()));
  return Greeted{std::move(link), FromWire(answer.card())};
}

Result<Hello> AnswerGreeting(Link& link, const std::function<Secrets(Purpose)>& secrets_for,
                             const std::function<Result<Card>(const Hello&)>& admit) {
  peer::Frame first;
  first.set_challenge(Nonce());
  TRY(link.Send(first, kTimeout));
  peer::Frame greeting;
  TRY(link.Receive(greeting, kTimeout));
  Result<Hello> hello = ParseHello(greeting);
  const std::string challenge = first.challenge() + link.dialer_certificate();
  const Result<std::string> secret = hello.ok()
                                         ? ProvenSecret(greeting, secrets_for(hello->purpose),
                                                        "dialer", challenge, greeting.hello())
                                         : hello.status();
  const Result<Card> card = secret.ok() ? admit(*hello) : secret.status();
  if (!card.ok()) {
    Refuse(link, card.status());
    return card.status();
  }
  hello->secret = *secret;
  peer::Frame answer;
  *answer.mutable_card() = ToWire(*card);
  answer.set_proof(Proof(*secret, "listener", challenge, greeting.hello()));
  TRY(link.Send(answer, kTimeout));
  return hello;
}

void Refuse(Link& link, const Status& why) {
  peer::Frame frame;
  frame.set_refusal(std::string(why.message()));
  static_cast<void>(link.Send(frame, kTimeout));
}

}  // namespace holdfast
