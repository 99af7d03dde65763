#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "node/command/command.h"
#include "node/resp/request_parser.h"
#include "storage/rdb/reader.h"

namespace holdfast::cli {

// Picks the writes out of the commands in an AOF file or a replication stream. It follows SELECT
// and MULTI, and passes over annotations and what changes no data. One thread at a time.
class WriteReader {
 public:
  // `offset` is what to call the source's next byte.
  WriteReader(ByteSource& source, uint64_t offset, int db)
      : source_(source), offset_(offset), whole_offset_(offset), db_(db) {}

  // The words are good until the next call. Nothing once the source is empty; if it gets more
  // bytes, reading can go on.
  Result<std::optional<Args>> Next();

  // `hear` is shown each message that the stream publishes.
  void OnPublish(std::function<void(std::string_view channel, std::string_view message)> hear) {
    hear_ = std::move(hear);
  }

  int db() const { return db_; }
  bool in_transaction() const { return in_transaction_; }
  // The end of the last whole command outside a transaction, or of the last whole transaction.
  uint64_t whole_offset() const { return whole_offset_; }

 private:
  // These two give false if they need more bytes.
  Result<bool> ParseCommand();
  Result<bool> Fill();
  Result<bool> IsWrite(Args words);
  Status Unreadable(std::string_view cause) const;

  ByteSource& source_;
  std::function<void(std::string_view, std::string_view)> hear_;
  std::string buffer_;
  size_t at_ = 0;
  RequestParser parser_;
  Words words_;
  uint64_t offset_;
  uint64_t whole_offset_;
  int db_;
  bool in_transaction_ = false;
};

}  // namespace holdfast::cli
