#include "storage/types/hyperloglog.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/byte_order.h"

namespace holdfast {
namespace {

// The header is the magic, the encoding, three unused bytes and the saved count.
constexpr std::string_view kMagic = "HYLL";
constexpr size_t kEncodingAt = 4;
constexpr size_t kCountAt = 8;
constexpr char kDense = 0;
constexpr char kSparse = 1;
// A header with a count of 0, and one run of zeros.
constexpr std::string_view kEmpty("HYLL\1\0\0\0\0\0\0\0\0\0\0\0\x7F\xFF", 18);

constexpr int kIndexBits = 14;
constexpr int kRankBits = 64 - kIndexBits;
constexpr size_t kRegisterBits = 6;
constexpr unsigned kRegisterMask = (1U << kRegisterBits) - 1;
constexpr size_t kDenseSize = HyperLogLog::kHeaderSize + kRegisterCount * kRegisterBits / 8;

constexpr size_t kLargestSparse = 3000;  // Redis's default for hll-sparse-max-bytes.
constexpr uint8_t kHighestSparseRank = 32;
constexpr size_t kLongestRankRun = 4;
constexpr size_t kLongestShortZeroRun = 64;

// MurmurHash64A, with Redis's seed.
uint64_t HashOf(std::string_view bytes) {
  constexpr uint64_t kFactor = 0xC6A4A7935BD1E995;
  const auto mix = [](uint64_t value) { return value ^ (value >> 47); };
  uint64_t hash = 0xADC83B19 ^ (bytes.size() * kFactor);
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    hash = (hash ^ (mix(word * kFactor) * kFactor)) * kFactor;
  }
  if (!bytes.empty()) hash = (hash ^ LittleEndian(bytes)) * kFactor;
  return mix(mix(hash) * kFactor);
}

// The register that an element belongs to, and the rank that it gives it.
std::pair<size_t, uint8_t> RegisterOf(std::string_view element) {
  const uint64_t hash = HashOf(element);
  const int zeros = std::countr_zero(hash >> kIndexBits | uint64_t{1} << kRankBits);
  return {hash % kRegisterCount, static_cast<uint8_t>(zeros + 1)};
}

// Of the sparse form, which vector_loops.h describes.
struct Run {
  uint8_t rank = 0;
  size_t length = 0;
  size_t encoded_size = 1;
};

// A run that is cut short reaches past the end.
inline Run RunAt(std::string_view runs, size_t at) {
  const auto first = static_cast<uint8_t>(runs[at]);
  if (first >= 0x80) return {static_cast<uint8_t>((first >> 2 & 0x1F) + 1), (first & 3U) + 1};
  if (first < 0x40) return {0, first + 1U};
  const uint8_t second = at + 1 < runs.size() ? runs[at + 1] : 0;
  return {0, ((first & 0x3FU) << 8 | second) + 1, 2};
}

// The run that holds a register, which is not before `place`, or else the end.
RunPlace FindRun(std::string_view runs, RunPlace place, size_t index) {
  for (bool skipped = false; place.offset < runs.size();) {
    if (!skipped && place.offset >= 2) {
      place = SkipRuns(runs, place, index);
      skipped = true;
      continue;
    }
    const Run run = RunAt(runs, place.offset);
    if (place.first + run.length > index) break;
    place = {place.offset + run.encoded_size, place.first + run.length};
  }
  return place;
}

// The first run stands for the one before itself. Bytes of the form 01xxxxxx pair up from the last
// byte that is not, since that one ends a run.
RunPlace RunBefore(std::string_view runs, RunPlace place) {
  if (place.offset == 0) return place;
  const size_t last = place.offset - 1;
  size_t alike = 0;
  while (alike < last && (runs[last - alike - 1] & 0xC0) == 0x40) ++alike;
  const size_t offset = last - alike % 2;
  return {offset, place.first - RunAt(runs, offset).length};
}

template <typename Visit>
void ForEachRun(std::string_view runs, Visit visit) {
  for (size_t at = 0; at < runs.size();) {
    const Run run = RunAt(runs, at);
    visit(run);
    at += run.encoded_size;
  }
}

std::string EncodeRun(uint8_t rank, size_t length) {
  std::string out;
  if (length == 0) return out;
  if (rank != 0) {
    AppendBigEndian(out, 0x80 | (rank - 1U) << 2 | (length - 1), 1);
  } else if (length <= kLongestShortZeroRun) {
    AppendBigEndian(out, length - 1, 1);
  } else {
    AppendBigEndian(out, 0x4000 | (length - 1), 2);
  }
  return out;
}

bool RunsCoverAllRegisters(std::string_view runs) {
  const RunPlace end = FindRun(runs, {}, kRegisterCount);
  return end.offset == runs.size() && end.first == kRegisterCount;
}

// These two series are from Ertl, "New cardinality estimation algorithms for HyperLogLog sketches".

double Sigma(double x) {
  if (x == 1) return INFINITY;
  double sum = x;
  double weight = 1;
  while (true) {
    x *= x;
    const double next = sum + x * weight;
    if (next == sum) return sum;
    sum = next;
    weight *= 2;
  }
}

double Tau(double x) {
  if (x == 0 || x == 1) return 0;
  double sum = 1 - x;
  double weight = 1;
  while (true) {
    x = std::sqrt(x);
    weight /= 2;
    const double next = sum - (1 - x) * (1 - x) * weight;
    if (next == sum) return sum / 3;
    sum = next;
  }
}

int64_t EstimateFrom(const RankHistogram& histogram) {
  constexpr double kAlpha = 0.721347520444481703680;  // 1 / (2 ln 2)
  constexpr double kSize = kRegisterCount;
  double sum = kSize * Tau((kSize - histogram[kRankBits + 1]) / kSize);
  int rank = kRankBits;
  while (sum == 0 && rank >= 1 && histogram[rank] == 0) --rank;
  for (; rank >= 1; --rank) sum = (sum + histogram[rank]) / 2;
  sum += kSize * Sigma(histogram[0] / kSize);
  const double estimate = kAlpha * kSize * kSize / sum;
  return estimate < 0x1p63 ? std::llround(estimate) : INT64_MAX;
}

}  // namespace

int64_t EstimateCount(const Registers& registers) { return EstimateFrom(CountRanks(registers)); }

HyperLogLog::HyperLogLog() : original_(kEmpty) {}

Result<HyperLogLog> HyperLogLog::Parse(std::string_view bytes) {
  const bool has_header = bytes.size() >= kHeaderSize && bytes.starts_with(kMagic);
  if (has_header && bytes[kEncodingAt] == kDense && bytes.size() == kDenseSize) {
    return HyperLogLog(bytes);
  }
  if (!has_header || bytes[kEncodingAt] != kSparse) {
    return Error("WRONGTYPE Key is not a valid HyperLogLog string value.");
  }
  if (RunsCoverAllRegisters(bytes.substr(kHeaderSize))) return HyperLogLog(bytes);
  return Error("INVALIDOBJ Corrupted HLL object detected");
}

bool HyperLogLog::dense() const { return bytes()[kEncodingAt] == kDense; }

int64_t HyperLogLog::Count() const {
  const int64_t saved = SignedLittleEndian(bytes().substr(kCountAt, 8));
  if (saved >= 0) return saved;
  if (dense()) {
    Registers registers = {};
    MergeInto(registers);
    return EstimateCount(registers);
  }
  RankHistogram histogram = {};
  int zeros = kRegisterCount;
  ForEachRun(body(), [&](Run run) {
    if (run.rank == 0) return;
    histogram[run.rank] += static_cast<int>(run.length);
    zeros -= static_cast<int>(run.length);
  });
  histogram[0] = zeros;
  return EstimateFrom(histogram);
}

void HyperLogLog::MergeInto(Registers& registers) const {
  if (dense()) return RaiseRegisters(body().data(), registers);
  size_t first = 0;
  ForEachRun(body(), [&](Run run) {
    for (size_t i = first; run.rank != 0 && i < first + run.length; ++i) {
      registers[i] = std::max(registers[i], run.rank);
    }
    first += run.length;
  });
}

bool HyperLogLog::Add(std::string_view element) {
  const auto [index, rank] = RegisterOf(element);
  std::optional<bool> rose;
  if (RunPlace start; !dense()) rose = RaiseSparse(index, rank, start);
  if (!rose) {
    MakeDense();
    rose = Apply(PatchToRaise(index, rank));
  }
  if (*rose) ForgetCount();
  return *rose;
}

// A sparse one takes the registers one by one, since any other way would give other bytes than
// Redis's.
void HyperLogLog::Merge(Registers& registers) {
  ForgetCount();
  const std::string_view ranks(reinterpret_cast<const char*>(registers.data()), registers.size());
  RunPlace place;
  for (size_t i = 0; !dense(); ++i) {
    i += CountLeading(ranks.substr(i), 0);
    if (i == kRegisterCount) return;
    if (!RaiseSparse(i, registers[i], place)) MakeDense();
  }
  MergeInto(registers);
  PackRegisters(registers, Writable().data() + kHeaderSize);
}

void HyperLogLog::MakeDense() {
  if (dense()) return;
  Registers registers = {};
  MergeInto(registers);
  Writable().resize(kDenseSize);
  copy_[kEncodingAt] = kDense;
  PackRegisters(registers, copy_.data() + kHeaderSize);
}

void HyperLogLog::ForgetCount() { Apply(PatchToForgetCount()); }

std::optional<HyperLogLog::Patch> HyperLogLog::PatchToAdd(std::string_view element) const {
  const auto [index, rank] = RegisterOf(element);
  return PatchToRaise(index, rank);
}

std::optional<HyperLogLog::Patch> HyperLogLog::PatchToForgetCount() const {
  const char sign = bytes()[kHeaderSize - 1];
  if ((sign & 0x80) != 0) return std::nullopt;
  return Patch{kHeaderSize - 1, std::string(1, static_cast<char>(sign | 0x80))};
}

std::string& HyperLogLog::Writable() {
  constexpr size_t kRoomToGrow = 32;
  if (copy_.empty()) {
    copy_.reserve(original_.size() + kRoomToGrow);
    copy_ = original_;
  }
  return copy_;
}

bool HyperLogLog::Apply(const std::optional<Patch>& patch) {
  if (patch) patch->bytes.copy(Writable().data() + patch->offset, patch->bytes.size());
  return patch.has_value();
}

// Registers are packed from the low bits up, and may cross into the next byte.
std::optional<HyperLogLog::Patch> HyperLogLog::PatchToRaise(size_t index, uint8_t rank) const {
  const size_t bit = index * kRegisterBits;
  const size_t at = kHeaderSize + bit / 8;
  const std::string_view pair = bytes().substr(at, 2);
  const uint64_t bits = LittleEndian(pair);
  const uint64_t old = bits >> bit % 8 & kRegisterMask;
  if (old >= rank) return std::nullopt;
  Patch patch = {.offset = at};
  AppendLittleEndian(patch.bytes, bits ^ (old ^ rank) << bit % 8, pair.size());
  return patch;
}

std::optional<bool> HyperLogLog::RaiseSparse(size_t index, uint8_t rank, RunPlace& from) {
  if (rank > kHighestSparseRank) return std::nullopt;
  const RunPlace place = from = FindRun(body(), from, index);
  const Run run = RunAt(body(), place.offset);
  if (run.rank >= rank) return false;

  const size_t before = index - place.first;
  std::string split = EncodeRun(run.rank, before);
  split += EncodeRun(rank, 1);
  split += EncodeRun(run.rank, run.length - before - 1);
  const size_t new_size = bytes().size() - run.encoded_size + split.size();
  if (new_size > std::max(bytes().size(), kLargestSparse)) return std::nullopt;
  from = RunBefore(body(), place);
  Writable().replace(kHeaderSize + place.offset, run.encoded_size, split);
  JoinRuns(kHeaderSize + from.offset);
  return true;
}

// Looks five steps ahead and no further, since another reach would give other bytes than Redis's.
void HyperLogLog::JoinRuns(size_t from) {
  for (int step = 0; step < 5 && from + 1 < copy_.size(); ++step) {
    const Run run = RunAt(copy_, from);
    const Run next = run.rank == 0 ? Run() : RunAt(copy_, from + 1);
    if (run.rank != 0 && run.rank == next.rank && run.length + next.length <= kLongestRankRun) {
      copy_.replace(from, 2, EncodeRun(run.rank, run.length + next.length));
    } else {
      from += run.encoded_size;
    }
  }
}

}  // namespace holdfast
