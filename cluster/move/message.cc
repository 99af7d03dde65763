#include "cluster/move/message.h"

#include "storage/effects/wire.h"

namespace holdfast::moves {

std::string Encode(const Message& message) {
  std::string bytes(1, static_cast<char>(message.kind));
  for (const uint64_t number : {message.id, message.size, message.epoch, message.source_epoch}) {
    PutField(bytes, number);
  }
  PutField(bytes, message.slots.Text());
  PutField(bytes, message.bytes);
  return bytes;
}

Result<Message> DecodeMessage(std::string_view bytes) {
  using Kind = Message::Kind;
  FieldReader in(bytes);
  Message message{.kind = in.Fixed<Kind>(), .id = in.Unsigned(), .size = in.Unsigned()};
  message.epoch = in.Unsigned();
  message.source_epoch = in.Unsigned();
  const std::optional<SlotSet> slots = SlotSet::Parse(in.Bytes());
  message.bytes = in.Bytes();
  if (!in.ok() || !slots || message.kind < Kind::kOffer || message.kind > Kind::kTaken ||
      (message.kind == Kind::kOffer && slots->empty())) {
    return Error("a message about a slot move is malformed, or from a newer release");
  }
  message.slots = *slots;
  return message;
}

}  // namespace holdfast::moves
