#include "tools/cli/transfer/dump.h"

#include <fmt/core.h>

#include <filesystem>

#include "tools/cli/transfer/manifest.h"
#include "tools/cli/transfer/write_reader.h"

namespace holdfast::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxManifestBytes = 1 << 20;

Status About(const File& file, std::string_view what) {
  return Error(fmt::format("{}: {}", file.name(), what));
}

Result<fs::path> FindManifest(const fs::path& folder) {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.ends_with(".manifest") && !name.starts_with("temp-")) found.push_back(entry.path());
  }
  if (found.size() == 1) return found.front();
  return Error(fmt::format("{} has {}", folder.string(),
                           found.empty() ? "no AOF manifest: name the RDB file, the AOF file or "
                                           "the AOF directory itself"
                                         : "several AOF manifests: name one of them"));
}

}  // namespace

Result<Dump> Dump::Open(const std::string& path) {
  TRY(const fs::path named, fs::is_directory(path) ? FindManifest(path) : Result<fs::path>(path));
  TRY(std::unique_ptr<File> file, File::Open(named));
  if (file->size() == 0) return About(*file, "it is empty");
  if (named.extension() != ".manifest") return Dump(std::move(file));

  if (file->size() > kMaxManifestBytes) return About(*file, "it is too long for a manifest");
  std::string text;
  TRY(file->Read(0, kMaxManifestBytes, text));
  const Result<std::vector<std::string>> names = ReadManifest(text);
  if (!names.ok()) return About(*file, names.status().message());
  Dump dump;
  for (const std::string& name : *names) {
    TRY(std::unique_ptr<File> part, File::Open(named.parent_path() / name));
    if (part->size() == 0 && name.ends_with(".rdb")) return About(*part, "it is empty");
    dump.Add(std::move(part));
  }
  return dump;
}

void Dump::Add(std::unique_ptr<File> file) {
  const uint64_t end = file->size();
  parts_.push_back({std::move(file), end});
}

uint64_t Dump::size() const {
  uint64_t total = 0;
  for (const Part& part : parts_) total += part.end;
  return total;
}

Status Dump::Read(RdbLimits limits, Visitor& visitor) {
  uint64_t before = 0;
  for (Part& part : parts_) {
    TRY(ReadPart(part, before, limits, visitor));
    if (part.end != part.file->size() && &part != &parts_.back()) {
      return About(*part.file, fmt::format("it is truncated after byte {}", part.end));
    }
    before += part.end;
  }
  return Ok();
}

Status Dump::ReadPart(Part& part, uint64_t before, RdbLimits limits, Visitor& visitor) {
  const File& file = *part.file;
  std::string front;
  TRY(file.Read(0, 6, front));
  FileSource source(file, part.end);
  if (HasRdbMagic(front)) {
    RdbFileReader records(source, limits);
    while (true) {
      Result<std::optional<RdbRecord>> record = records.Next();
      if (!record.ok()) return About(file, record.status().message());
      if (!*record) break;
      TRY(visitor.Record(**record));
      TRY(visitor.Advanced(before + source.offset()));
    }
    stream_db_ = records.stream_db();
  } else if (!front.empty() && front.front() != '*' && front.front() != '#') {
    return About(file, "it is neither an RDB file nor an AOF file");
  }

  WriteReader writes(source, source.offset(), 0);
  while (true) {
    const Result<std::optional<Args>> words = writes.Next();
    if (!words.ok()) return About(file, words.status().message());
    if (!*words) break;
    TRY(visitor.Write(writes.db(), **words, writes.in_transaction()));
    TRY(visitor.Advanced(before + source.offset()));
  }
  part.end = writes.whole_offset();
  return Ok();
}

}  // namespace holdfast::cli
