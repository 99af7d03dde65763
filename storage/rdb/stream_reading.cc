#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "storage/rdb/packed.h"
#include "storage/rdb/stream_value.h"
#include "storage/types/stream/progress.h"

namespace holdfast {
namespace {

constexpr size_t kRawIdSize = 16;

StreamId FromRaw(std::string_view raw) {
  return {BigEndian(raw.substr(0, kRawIdSize / 2)), BigEndian(raw.substr(kRawIdSize / 2))};
}

class StreamReader {
 public:
  StreamReader(RdbType type, uint64_t max_element, RdbReader& in)
      : type_(type), max_element_(max_element), in_(in) {}

  Result<std::unique_ptr<Object>> Read() {
    TRY(Repeat([&] { return ReadNode(); }));
    TRY(ReadHistory());
    TRY(Repeat([&] { return ReadGroup(); }));
    if (type_ >= RdbType::kStream4) TRY(ReadReceipts());
    return std::move(stream_);
  }

 private:
  using Strings = std::vector<std::string_view>;  // Good until the next node.
  // The pending entries that have yet to be given to a consumer or to be released.
  using Unplaced = std::map<StreamId, Delivery>;

  // Reads a count, and then that many of something.
  template <typename ReadOne>
  Status Repeat(ReadOne read_one) {
    TRY(uint64_t left, in_.Length());
    for (; left != 0; --left) TRY(read_one());
    return Ok();
  }

  template <typename Source>
  Result<std::string_view> Element(Source& from, std::string& room) const {
    TRY(const std::string_view element, from.String(room));
    if (element.size() > max_element_) return Error("an element is too long");
    return element;
  }

  Result<std::string> Element(RdbReader& from) const {
    std::string room;
    TRY(Element(from, room));
    return room;
  }

  Status AddElement(PackedReader& node, Strings& elements) {
    std::string& room = numbers_.emplace_back();
    TRY(elements.emplace_back(), Element(node, room));
    if (room.empty()) numbers_.pop_back();
    return Ok();
  }

  Result<StreamId> ReadId() {
    TRY(const uint64_t ms, in_.Length());
    TRY(const uint64_t sequence, in_.Length());
    return StreamId{ms, sequence};
  }

  Result<StreamId> ReadRawId() {
    TRY(const std::string raw, in_.Bytes(kRawIdSize));
    return FromRaw(raw);
  }

  Result<int64_t> ReadTime(int64_t least = 0) {
    TRY(const int64_t time, in_.Int64());
    if (time < least) return Error("a stream holds a negative time");
    return time;
  }

  // A count of fields, and `width` elements for each.
  Status ReadFields(PackedReader& node, int width, Strings& elements) {
    TRY(int64_t left, node.Integer());
    if (left < 1) return Error("a stream's entry has no fields");
    for (; left != 0; --left) {
      for (int i = 0; i < width; ++i) TRY(AddElement(node, elements));
    }
    return Ok();
  }

  Status ReadValuesFor(PackedReader& node, const Strings& names, Strings& pairs) {
    for (const std::string_view name : names) {
      TRY(in_.Charge(name.size()));
      pairs.push_back(name);
      TRY(AddElement(node, pairs));
    }
    return Ok();
  }

  // Returns whether the entry is live.
  Result<bool> ReadEntry(PackedReader& node, StreamId base, const Strings& names) {
    TRY(const int64_t flags, node.Integer());
    TRY(const int64_t ms, node.Integer());
    TRY(const int64_t sequence, node.Integer());
    const bool usual = (flags & kRdbEntryHasNodeNames) != 0;
    pairs_.clear();
    TRY(usual ? ReadValuesFor(node, names, pairs_) : ReadFields(node, 2, pairs_));
    TRY(const uint64_t elements, node.Integer());
    if (elements != (usual ? 3 + names.size() : 4 + pairs_.size())) {
      return Error("a stream's entry has the wrong length");
    }
    if ((flags & kRdbEntryDeleted) != 0) return false;
    const StreamId id = {base.ms + ms, base.sequence + sequence};
    if (id <= stream_->history().last_id) return Error("a stream's IDs do not rise");
    stream_->Append(StreamEntry::Encode(id, pairs_, buffer_));
    return true;
  }

  Status ReadNode() {
    TRY(const std::string key, in_.String());
    if (key.size() != kRawIdSize) return Error("a stream's node has no ID");
    TRY(const std::string bytes, in_.String());
    TRY(PackedReader node, PackedReader::Open(Packing::kListpack, bytes));
    TRY(const int64_t live, node.Integer());
    TRY(const int64_t deleted, node.Integer());
    numbers_.clear();
    Strings names;
    TRY(ReadFields(node, 1, names));
    TRY(const int64_t zero, node.Integer());
    int64_t found_live = 0;
    int64_t found_deleted = 0;
    while (!node.AtEnd()) {
      TRY(const bool is_live, ReadEntry(node, FromRaw(key), names));
      ++(is_live ? found_live : found_deleted);
    }
    if (zero == 0 && found_live == live && found_deleted == deleted) return Ok();
    return Error("a stream's node does not match its header");
  }

  Status ReadHistory() {
    TRY(const uint64_t length, in_.Length());
    StreamHistory history = {.entries_added = length};
    TRY(history.last_id, ReadId());
    if (type_ >= RdbType::kStream2) {
      TRY(ReadId());  // The first ID, which the entries have told.
      TRY(history.max_deleted_id, ReadId());
      TRY(history.entries_added, in_.Length());
    }
    if (length != stream_->size() || history.entries_added < length ||
        history.last_id < stream_->entries().LastId()) {
      return Error("a stream's counters do not match its entries");
    }
    stream_->SetHistory(history);
    return Ok();
  }

  Status ReadPending(Unplaced& unplaced) {
    TRY(const StreamId id, ReadRawId());
    TRY(const int64_t time, ReadTime());
    TRY(const uint64_t count, in_.Length());
    const Delivery delivery = {.time_ms = time,
                               .count = static_cast<int64_t>(std::min<uint64_t>(count, INT64_MAX))};
    return unplaced.emplace(id, delivery).second ? Ok() : Error("an entry is pending twice");
  }

  Status Place(std::string_view group, ConsumerNumber consumer, Unplaced& unplaced) {
    TRY(const StreamId id, ReadRawId());
    const auto found = unplaced.extract(id);
    if (found.empty()) return Error("a consumer has an entry that is not pending");
    const int64_t time = consumer == kNoConsumer ? 0 : found.mapped().time_ms;
    stream_->SetPending(group, id, {consumer, time, found.mapped().count});
    return in_.Charge(group.size());
  }

  Status ReadConsumer(std::string_view group, Unplaced& unplaced) {
    TRY(const std::string name, Element(in_));
    if (stream_->FindGroup(group)->FindConsumer(name) != nullptr) {
      return Error("a consumer comes twice");
    }
    TRY(const int64_t seen, ReadTime());
    TRY(const int64_t active, type_ >= RdbType::kStream3 ? ReadTime(Consumer::kNeverActive) : seen);
    const ConsumerNumber number = stream_->AddConsumer(group, name, seen);
    stream_->SetConsumerTimes(group, number, seen, active);
    return Repeat([&] { return Place(group, number, unplaced); });
  }

  Status ReadGroup() {
    TRY(const std::string name, Element(in_));
    if (name.size() > Stream::kMaxGroupName) return Error("a group's name is too long");
    if (stream_->FindGroup(name) != nullptr) return Error("a group comes twice");
    TRY(const StreamId last, ReadId());
    TRY(const uint64_t read, type_ >= RdbType::kStream2
                                 ? in_.Length()
                                 : static_cast<uint64_t>(OrdinalOf(*stream_, last)));
    stream_->SetGroup(name, {last, std::max(static_cast<int64_t>(read), GroupPosition::kUnknown)});
    Unplaced unplaced;
    TRY(Repeat([&] { return ReadPending(unplaced); }));
    TRY(Repeat([&] { return ReadConsumer(name, unplaced); }));
    if (type_ >= RdbType::kStream5) TRY(Repeat([&] { return Place(name, kNoConsumer, unplaced); }));
    return unplaced.empty() ? Ok() : Error("a pending entry has no consumer");
  }

  struct OwnedReceipt {
    std::string producer;
    std::string token;
    StreamId id;
  };

  Status ReadProducer(std::vector<OwnedReceipt>& receipts) {
    TRY(const std::string producer, Element(in_));
    return Repeat([&]() -> Status {
      TRY(std::string token, Element(in_));
      TRY(const StreamId id, ReadId());
      receipts.push_back({producer, std::move(token), id});
      return in_.Charge(producer.size());
    });
  }

  Status ReadReceipts() {
    TRY(const uint64_t seconds, in_.Length());
    TRY(const uint64_t most, in_.Length());
    const ReceiptLimits limits = {static_cast<int64_t>(seconds), static_cast<int64_t>(most)};
    if (!limits.Valid()) return Error("a stream's IDMP limits are out of range");
    stream_->SetReceiptLimits(limits);
    std::vector<OwnedReceipt> receipts;
    TRY(Repeat([&] { return ReadProducer(receipts); }));
    // They expire in the order in which they are added.
    std::stable_sort(receipts.begin(), receipts.end(),
                     [](const OwnedReceipt& a, const OwnedReceipt& b) { return a.id < b.id; });
    for (const auto& [producer, token, id] : receipts) {
      if (stream_->receipts().Find(producer, token)) return Error("an IDMP token comes twice");
      stream_->AddReceipt({producer, token, id});
    }
    ReceiptCounts counts;
    TRY(counts.added, in_.Length());
    TRY(counts.repeats, in_.Length());
    stream_->SetReceiptCounts(counts);
    return Ok();
  }

  RdbType type_;
  uint64_t max_element_;
  RdbReader& in_;
  std::unique_ptr<Stream> stream_ = std::make_unique<Stream>();
  std::string buffer_;
  Strings pairs_;
  std::deque<std::string> numbers_;  // The text of the node's integers.
};

}  // namespace

bool IsRdbStream(RdbType type) {
  return type == RdbType::kStream || type == RdbType::kStream2 || type == RdbType::kStream3 ||
         type == RdbType::kStream4 || type == RdbType::kStream5;
}

Result<std::unique_ptr<Object>> ReadRdbStream(RdbType type, uint64_t max_element, RdbReader& in) {
  return StreamReader(type, max_element, in).Read();
}

}  // namespace holdfast
