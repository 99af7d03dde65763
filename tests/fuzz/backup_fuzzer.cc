// The input's first byte says what the rest is: a whole backup; its frames, which are given the
// right hashes; or a heading and effects, which are given all that surrounds them. Whatever
// `holdfast restore` accepts must be a snapshot without locks, whose fencing counters are ahead of
// the clock, and which a node either loads or refuses with an error.

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/clock.h"
#include "storage/effects/fencing_counter.h"
#include "storage/keyspace/replay.h"
#include "tools/cli/transfer/restored_data.h"

namespace holdfast::cli {
namespace {

// Few, since each gets a fencing counter. So are the keys, so that effects meet.
constexpr uint16_t kLastSlot = 1;
constexpr std::array<std::string_view, 3> kKeys{"a", "b", "{functions}:1:sources"};
constexpr std::array kDatabases{0, 1, 99, kSystemDb, kLockDb, kFencingDb, CounterpartDb(0)};

class Unobserved final : public KeyObserver {
  void Changed(const Key& /*key*/) override {}
  void Happened(KeyEvent /*event*/, const Key& /*key*/) override {}
  void Replacing(int /*db*/, std::optional<int> /*swapped_with*/) override {}
};

std::string DrawEffect(FuzzedDataProvider& input) {
  const auto kind = static_cast<EffectKind>(input.ConsumeIntegralInRange(0, 11));
  const auto slot = input.ConsumeIntegralInRange<uint16_t>(0, kLastSlot + 1);
  const int db = input.PickValueInArray(kDatabases);
  const Key key =
      db == kFencingDb ? FencingCounterKey(slot) : Key(db, input.PickValueInArray(kKeys), slot);
  std::string effect;
  const size_t payload_at = BeginEffect(effect, kind, key);
  effect += input.ConsumeRandomLengthString();
  EndEffect(effect, payload_at);
  return effect;
}

Status Write(FuzzedDataProvider& input, uint8_t form, File& file) {
  BackupWriter writer(file);
  if (form == 0) return file.Append(input.ConsumeRemainingBytesAsString());
  if (form == 1) {
    TRY(writer.PutMagic());
    while (input.remaining_bytes() != 0) TRY(writer.PutFrame(input.ConsumeRandomLengthString()));
    return writer.PutFrame("");
  }
  const BackupHeading heading{
      input.ConsumeBool() ? input.ConsumeIntegral<int64_t>() : 1'700'000'000'000,
      SlotSet({0, kLastSlot})};
  return writer.Write(heading, [&](const EffectVisitor& visit) {
    while (input.remaining_bytes() != 0) TRY(visit({}, DrawEffect(input)));
    return Ok();
  });
}

// A few bytes may rightly declare a string of gigabytes. That takes a varint of four bytes or more.
bool MayDeclareHugeString(const Effect& effect) {
  if (effect.kind != EffectKind::kEdit ||
      FieldReader(effect.payload).Fixed<Type>() != Type::kString)
    return false;
  const auto continues = [](char byte, char /*unused*/) { return (byte & 0x80) != 0; };
  const std::string_view bytes = effect.payload;
  return std::search_n(bytes.begin(), bytes.end(), 3, '\0', continues) != bytes.end();
}

void Load(std::string_view snapshot) {
  bool huge = false;
  const auto survey = [&](const Effect& effect) {
    INVARIANT(effect.db != kLockDb);
    huge = huge || MayDeclareHugeString(effect);
  };
  INVARIANT(SurveyEffects(snapshot, survey).ok());
  if (huge) return;
  Unobserved observer;
  std::atomic<uint64_t> fence_counter = 0;
  Keyspace keyspace(16, 0, observer, fence_counter);
  keyspace.BeginTurn({});
  const std::array held{&keyspace};
  if (!ReplayEffects(snapshot, held, [&](uint16_t) { return &keyspace; }).ok()) return;
  const int64_t now_us = UnixUs();
  INVARIANT(TakeFencingToken(keyspace, kLastSlot) > now_us + 60'000'000);
}

void Check(uint8_t form, FuzzedDataProvider input) {
  const Result<std::unique_ptr<File>> file = File::Scratch(std::filesystem::temp_directory_path());
  INVARIANT(file.ok() && Write(input, form, **file).ok());
  std::string snapshot;
  const auto gather = [&](std::string_view chunk) { return snapshot += chunk, Ok(); };
  if (ReadRestoredData(**file, {SlotSet({0, kLastSlot})}, gather).ok()) Load(snapshot);
}

}  // namespace
}  // namespace holdfast::cli

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size != 0) holdfast::cli::Check(data[0] % 4, FuzzedDataProvider(data + 1, size - 1));
  return 0;
}
