// What Redis leaves on disk: an RDB file, an AOF file or an AOF directory. One thread at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "node/command/command.h"
#include "storage/rdb/file_reader.h"
#include "tools/cli/transfer/file.h"

namespace holdfast::cli {

// The files stay open, so each reading sees the same bytes even if Redis goes on saving.
class Dump {
 public:
  class Visitor {
   public:
    virtual ~Visitor() = default;

    // It may take the record's strings.
    virtual Status Record(RdbRecord& record) = 0;
    virtual Status Write(int db, Args words, bool in_transaction) = 0;
    // After each of the two.
    virtual Status Advanced(uint64_t bytes_read) = 0;
  };

  static Result<Dump> Open(const std::string& path);
  explicit Dump(std::unique_ptr<File> file) { Add(std::move(file)); }

  // The first reading finds a torn tail: a part of a command, or a MULTI without its EXEC, at the
  // very end. The visitor may see some of it. Later readings leave it out.
  Status Read(RdbLimits limits, Visitor& visitor);

  uint64_t size() const;
  uint64_t torn_bytes() const { return parts_.back().file->size() - parts_.back().end; }
  // After a reading: as RdbFileReader has it.
  int stream_db() const { return stream_db_; }

 private:
  struct Part {
    std::unique_ptr<File> file;
    uint64_t end = 0;
  };

  Dump() = default;

  void Add(std::unique_ptr<File> file);
  Status ReadPart(Part& part, uint64_t before, RdbLimits limits, Visitor& visitor);

  std::vector<Part> parts_;
  int stream_db_ = 0;
};

}  // namespace holdfast::cli
