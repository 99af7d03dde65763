#include "replication/transport/handshake.h"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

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
  std::string text = fmt::format("holdfast {} {} {}{}", side, challenge.size(), challenge, hello);
  std::string proof(EVP_MD_get_size(EVP_sha256()), '\0');
  INVARIANT(HMAC(EVP_sha256(), secret.c_str(), static_cast<int>(secret.size()), Bytes(text),
                 text.size(), Bytes(proof), nullptr) != nullptr);
  return proof;
}

Status CheckProof(const std::string& given, const std::string& right) {
  const bool same =
      given.size() == right.size() && CRYPTO_memcmp(given.data(), right.data(), right.size()) == 0;
  return same ? Ok() : Error("the peer secrets differ");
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
                      const std::string& secret) {
  peer::Frame first;
  TRY(std::unique_ptr<Link> link, network.Dial(endpoint, first));
  peer::Hello wire;
  wire.set_version(kVersion);
  wire.set_purpose(static_cast<peer::Hello::Purpose>(hello.purpose));
  *wire.mutable_card() = ToWire(hello.card);
  wire.set_to(hello.to);
  wire.set_nonce(Nonce());
  peer::Frame greeting;
  greeting.set_hello(wire.SerializeAsString());
  const std::string challenge = first.challenge() + link->dialer_certificate();
  greeting.set_proof(Proof(secret, "dialer", challenge, greeting.hello()));
  TRY(link->Send(greeting, kTimeout));
  peer::Frame answer;
  TRY(link->Receive(answer, kTimeout));
  TRY(CheckProof(answer.proof(), Proof(secret, "listener", challenge, greeting.hello())));
  return Greeted{std::move(link), FromWire(answer.card())};
}

Result<Hello> AnswerGreeting(Link& link, const std::function<std::string(Purpose)>& secret_for,
                             const std::function<Result<Card>(const Hello&)>& admit) {
  peer::Frame first;
  first.set_challenge(Nonce());
  TRY(link.Send(first, kTimeout));
  peer::Frame greeting;
  TRY(link.Receive(greeting, kTimeout));
  Result<Hello> hello = ParseHello(greeting);
  const std::string secret = hello.ok() ? secret_for(hello->purpose) : "";
  const std::string challenge = first.challenge() + link.dialer_certificate();
  const Status proved =
      hello.ok()
          ? CheckProof(greeting.proof(), Proof(secret, "dialer", challenge, greeting.hello()))
          : hello.status();
  const Result<Card> card = proved.ok() ? admit(*hello) : proved;
  if (!card.ok()) {
    Refuse(link, card.status());
    return card.status();
  }
  peer::Frame answer;
  *answer.mutable_card() = ToWire(*card);
  answer.set_proof(Proof(secret, "listener", challenge, greeting.hello()));
  TRY(link.Send(answer, kTimeout));
  return hello;
}

void Refuse(Link& link, const Status& why) {
  peer::Frame frame;
  frame.set_refusal(std::string(why.message()));
  static_cast<void>(link.Send(frame, kTimeout));
}

}  // namespace holdfast
