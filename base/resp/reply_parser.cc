#include "base/resp/reply_parser.h"

#include <fmt/core.h>
#include <hiredis/hiredis.h>

#include <utility>

namespace holdfast::resp {
namespace {

using enum Value::Kind;

// An element stays where it is until it is whole, since its array grows only then.
Value* Place(const redisReadTask* task, Value value) {
  if (task->parent == nullptr) return &(*static_cast<Value*>(task->privdata) = std::move(value));
  return &static_cast<Value*>(task->parent->obj)->elements.emplace_back(std::move(value));
}

// hiredis's own would allocate for an array's declared count. It bounds the nesting.
redisReplyObjectFunctions* ValueBuilder() {
  static redisReplyObjectFunctions functions = {
      .createString = [](const redisReadTask* task, char* bytes, size_t size) -> void* {
        return Place(task, {.text = std::string(bytes, size),
                            .kind = task->type == REDIS_REPLY_ERROR ? kError : kText});
      },
      // The count's type differs between releases.
      .createArray = [](const redisReadTask* task, auto /*count*/) -> void* {
        return Place(task, {.kind = kArray});
      },
      .createInteger = [](const redisReadTask* task, auto integer) -> void* {
        return Place(task, {.integer = integer, .kind = kInteger});
      },
      .createNil = [](const redisReadTask* task) -> void* { return Place(task, {}); },
      .freeObject = [](void* /*value*/) {}};
  return &functions;
}

}  // namespace

Value Value::Field(std::string_view name) const {
  for (size_t i = 0; i + 1 < elements.size(); i += 2) {
    if (elements[i].text == name) return elements[i + 1];
  }
  return {};
}

ReplyParser::ReplyParser()
    : reply_(std::make_unique<Value>()),
      reader_(redisReaderCreateWithFunctions(ValueBuilder()), redisReaderFree) {
  INVARIANT(reader_ != nullptr);
  reader_->privdata = reply_.get();
}

void ReplyParser::Feed(std::string_view bytes) {
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

Result<std::optional<Value>> ReplyParser::Next() {
  void* whole = nullptr;
  if (redisReaderGetReply(reader_.get(), &whole) != REDIS_OK) {
    return Error(fmt::format("it does not speak RESP: {}", reader_->errstr));
  }
  if (whole == nullptr) return std::optional<Value>();
  return std::optional(std::exchange(*reply_, {}));
}

}  // namespace holdfast::resp
