// The input is read as a manifest, whose names must stay inside their folder, and as an AOF file.
// That must give the same writes however it is cut up, and what it calls whole must be so.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/cli/transfer/manifest.h"
#include "tools/cli/transfer/write_reader.h"

namespace holdfast::cli {
namespace {

// Looks empty after every piece, as a live stream may.
class HaltingSource final : public ByteSource {
 public:
  HaltingSource(std::string_view bytes, size_t piece) : bytes_(bytes), piece_(piece) {}

  Result<std::string_view> Take(size_t limit) override {
    halted_ = !halted_;
    return halted_ ? std::string_view() : bytes_.Take(std::min(limit, piece_));
  }
  bool AtEnd() const { return bytes_.AtEnd(); }

 private:
  MemorySource bytes_;
  const size_t piece_;
  bool halted_ = true;
};

struct Reading {
  bool ok = true;
  bool in_transaction = false;
  uint64_t whole = 0;
  std::vector<std::pair<int, std::vector<std::string>>> writes;
};

Reading Read(std::string_view bytes, size_t piece) {
  HaltingSource source(bytes, piece);
  WriteReader reader(source, 0, 0);
  Reading reading;
  while (reading.ok) {
    const Result<std::optional<Args>> words = reader.Next();
    reading.ok = words.ok();
    if (words.ok() && *words) {
      INVARIANT(!(*words)->empty() && reader.db() >= 0);
      reading.writes.push_back({reader.db(), {(*words)->begin(), (*words)->end()}});
    } else if (source.AtEnd()) {
      break;
    }
  }
  reading.whole = reader.whole_offset();
  reading.in_transaction = reader.in_transaction();
  return reading;
}

void Check(std::string_view bytes) {
  if (const Result<std::vector<std::string>> names = ReadManifest(bytes); names.ok()) {
    for (const std::string& name : *names) INVARIANT(name.find('/') == std::string::npos);
  }
  const Reading at_once = Read(bytes, SIZE_MAX);
  const Reading in_pieces = Read(bytes, 1 + bytes.size() % 7);
  INVARIANT(at_once.writes == in_pieces.writes && at_once.whole == in_pieces.whole);
  INVARIANT(at_once.whole <= bytes.size());
  const Reading trimmed = Read(bytes.substr(0, at_once.whole), SIZE_MAX);
  INVARIANT(trimmed.ok && !trimmed.in_transaction && trimmed.whole == at_once.whole);
}

}  // namespace
}  // namespace holdfast::cli

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  holdfast::cli::Check({data, size});
  return 0;
}
