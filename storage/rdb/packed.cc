#include "storage/rdb/packed.h"

#include <algorithm>
#include <array>

#include "base/byte_order.h"
#include "base/text/number.h"

namespace holdfast {
namespace {

constexpr size_t kListpackHeader = 6;
constexpr size_t kZiplistHeader = 10;
constexpr size_t kIntsetHeader = 8;
constexpr char kEndMark = '\xFF';
// In a header: too many to say.
constexpr uint64_t kUnknownCount = 0xFFFF;
// In a zipmap: too many pairs to say, or a size that follows in four bytes.
constexpr uint64_t kZipmapBig = 254;
// The sizes of the listpack integers that start with 0xF1 to 0xF4.
constexpr std::array<size_t, 4> kListpackIntegerSizes = {2, 3, 4, 8};

Status Damaged() { return Error("a listpack, ziplist, zipmap or intset is damaged"); }

// What follows a listpack's element: its size, seven bits to a byte, to be read backwards. Redis
// goes to a longer form one size early, except for the first time.
template <typename Visit>
void ForBackLength(uint64_t size, const Visit& visit) {
  size_t bytes = size < 128 ? 1 : 2;
  while (bytes > 1 && bytes < 5 && size >= (uint64_t{1} << (7 * bytes)) - 1) ++bytes;
  for (size_t i = bytes; i-- > 0;) {
    visit(static_cast<char>(((size >> (7 * i)) & 0x7F) | (i + 1 == bytes ? 0 : 0x80)));
  }
}

}  // namespace

Result<PackedReader> PackedReader::Open(Packing packing, std::string_view bytes) {
  PackedReader reader(packing);
  TRY(packing == Packing::kIntset   ? reader.OpenIntset(bytes)
      : packing == Packing::kZipmap ? reader.OpenZipmap(bytes)
                                    : reader.OpenList(bytes));
  TRY(reader.CheckEnd());
  return reader;
}

Status PackedReader::OpenList(std::string_view bytes) {
  const size_t header = packing_ == Packing::kZiplist ? kZiplistHeader : kListpackHeader;
  if (bytes.size() <= header || bytes.back() != kEndMark) return Damaged();
  if (LittleEndian(bytes.substr(0, 4)) != bytes.size()) return Damaged();
  declared_count_ = LittleEndian(bytes.substr(header - 2, 2));
  if (packing_ == Packing::kZiplist) {
    tail_size_ = bytes.size() - 1 - LittleEndian(bytes.substr(4, 4));
  }
  rest_ = bytes.substr(header, bytes.size() - header - 1);
  return Ok();
}

Status PackedReader::OpenIntset(std::string_view bytes) {
  if (bytes.size() < kIntsetHeader) return Damaged();
  element_size_ = LittleEndian(bytes.substr(0, 4));
  declared_count_ = LittleEndian(bytes.substr(4, 4));
  rest_ = bytes.substr(kIntsetHeader);
  if (element_size_ != 2 && element_size_ != 4 && element_size_ != 8) return Damaged();
  return rest_.size() == declared_count_ * element_size_ ? Ok() : Damaged();
}

Status PackedReader::OpenZipmap(std::string_view bytes) {
  if (bytes.size() <= 2 || bytes.back() != kEndMark) return Damaged();
  const uint64_t pairs = LittleEndian(bytes.substr(0, 1));
  declared_count_ = pairs == kZipmapBig ? kUnknownCount : 2 * pairs;
  rest_ = bytes.substr(1, bytes.size() - 2);
  return Ok();
}

Status PackedReader::CheckEnd() const {
  if (!AtEnd()) return Ok();
  if (packing_ == Packing::kZiplist && tail_size_ != element_size_) return Damaged();
  return declared_count_ == count_ || declared_count_ == kUnknownCount ? Ok() : Damaged();
}

Result<PackedReader::Element> PackedReader::Next() {
  Result<Element> element = packing_ == Packing::kListpack  ? ListpackElement()
                            : packing_ == Packing::kZiplist ? ZiplistElement()
                            : packing_ == Packing::kIntset  ? IntsetElement()
                                                            : ZipmapElement();
  ++count_;
  TRY(CheckEnd());
  return element;
}

[[gnu::flatten]] Result<std::string_view> PackedReader::String(std::string& room) {
  TRY(const Element element, Next());
  if (const auto* text = std::get_if<std::string_view>(&element)) return *text;
  return std::string_view(room = NumberText(std::get<int64_t>(element)).view());
}

[[gnu::flatten]] Result<int64_t> PackedReader::Integer() {
  TRY(const Element element, Next());
  if (const auto* value = std::get_if<int64_t>(&element)) return *value;
  if (const auto value = ParseInteger(std::get<std::string_view>(element))) return *value;
  return Error("a packed element is not the integer that it should be");
}

Result<std::string_view> PackedReader::Take(uint64_t size) {
  if (size > rest_.size()) return Damaged();
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

Result<PackedReader::Element> PackedReader::TakeInteger(size_t size) {
  TRY(const std::string_view bytes, Take(size));
  return Element(SignedLittleEndian(bytes));
}

Result<PackedReader::Element> PackedReader::TakeString(uint64_t size) {
  TRY(const std::string_view bytes, Take(size));
  return Element(bytes);
}

Result<PackedReader::Element> PackedReader::ListpackContent() {
  TRY(const std::string_view first, Take(1));
  const uint64_t tag = BigEndian(first);
  if (tag < 0x80) return Element(static_cast<int64_t>(tag));
  if (tag < 0xC0) return TakeString(tag & 0x3F);
  if (tag < 0xF0) {
    TRY(const std::string_view second, Take(1));
    const uint64_t both = tag << 8 | BigEndian(second);
    if (tag >= 0xE0) return TakeString(both & 0xFFF);
    return Element(static_cast<int64_t>(both & 0xFFF) - static_cast<int64_t>(both & 0x1000));
  }
  if (tag == 0xF0) {
    TRY(const std::string_view size, Take(4));
    return TakeString(LittleEndian(size));
  }
  if (tag > 0xF4) return Damaged();
  return TakeInteger(kListpackIntegerSizes[tag - 0xF1]);
}

Result<PackedReader::Element> PackedReader::ListpackElement() {
  const size_t before = rest_.size();
  TRY(const Element content, ListpackContent());
  bool intact = true;
  ForBackLength(before - rest_.size(), [&](char byte) {
    intact = intact && rest_.starts_with(byte);
    if (intact) rest_.remove_prefix(1);
  });
  if (!intact) return Damaged();
  return content;
}

Result<PackedReader::Element> PackedReader::ZiplistContent() {
  TRY(const std::string_view first, Take(1));
  const uint64_t tag = BigEndian(first);
  if (tag < 0x40) return TakeString(tag);
  if (tag < 0xC0) {
    TRY(const std::string_view size, Take(tag < 0x80 ? 1 : 4));
    return TakeString(BigEndian(size) | (tag < 0x80 ? (tag & 0x3F) << 8 : 0));
  }
  if (tag >= 0xF1 && tag <= 0xFD) return Element(static_cast<int64_t>(tag - 0xF1));
  switch (tag) {
    case 0xFE:
      return TakeInteger(1);
    case 0xC0:
      return TakeInteger(2);
    case 0xF0:
      return TakeInteger(3);
    case 0xD0:
      return TakeInteger(4);
    case 0xE0:
      return TakeInteger(8);
    default:
      return Damaged();
  }
}

// Each element starts with the size of the one before it.
Result<PackedReader::Element> PackedReader::ZiplistElement() {
  const size_t before = rest_.size();
  TRY(std::string_view previous_size, Take(1));
  if (previous_size[0] == kEndMark) return Damaged();
  if (previous_size[0] == '\xFE') {
    TRY(previous_size, Take(4));
  }
  if (LittleEndian(previous_size) != element_size_) return Damaged();
  TRY(const Element content, ZiplistContent());
  element_size_ = before - rest_.size();
  return content;
}

Result<PackedReader::Element> PackedReader::IntsetElement() {
  TRY(const std::string_view bytes, Take(element_size_));
  const int64_t value = SignedLittleEndian(bytes);
  if (count_ > 0 && value <= previous_) return Damaged();
  previous_ = value;
  return Element(value);
}

// Fields and values alternate. After its size, a value says how many unused bytes follow it.
Result<PackedReader::Element> PackedReader::ZipmapElement() {
  TRY(std::string_view size, Take(1));
  if (size[0] == kEndMark) return Damaged();
  if (LittleEndian(size) == kZipmapBig) {
    TRY(size, Take(4));
  }
  TRY(const std::string_view unused, Take(count_ % 2));
  TRY(const Element content, TakeString(LittleEndian(size)));
  TRY(Take(LittleEndian(unused)));
  return content;
}

void ListpackWriter::String(std::string_view bytes) {
  // Redis looks for an integer only in its integer form.
  if (const auto value = ParseInteger(bytes)) return Integer(*value);
  const size_t start = elements_.size();
  if (bytes.size() < 0x40) {
    AppendBigEndian(elements_, 0x80 | bytes.size(), 1);
  } else if (bytes.size() < 0x1000) {
    AppendBigEndian(elements_, 0xE000 | bytes.size(), 2);
  } else {
    AppendBigEndian(elements_, 0xF0, 1);
    AppendLittleEndian(elements_, bytes.size(), 4);
  }
  elements_ += bytes;
  EndElement(start);
}

void ListpackWriter::Integer(int64_t value) {
  const size_t start = elements_.size();
  const auto bits = static_cast<uint64_t>(value);
  const uint64_t magnitude = value < 0 ? ~bits : bits;
  if (bits < 0x80) {
    AppendBigEndian(elements_, bits, 1);
  } else if (magnitude < 0x1000) {
    AppendBigEndian(elements_, 0xC000 | (bits & 0x1FFF), 2);
  } else {
    size_t form = 0;
    while (magnitude >> (8 * kListpackIntegerSizes[form] - 1) != 0) ++form;
    AppendBigEndian(elements_, 0xF1 + form, 1);
    AppendLittleEndian(elements_, bits, kListpackIntegerSizes[form]);
  }
  EndElement(start);
}

void ListpackWriter::EndElement(size_t start) {
  ForBackLength(elements_.size() - start, [&](char byte) { elements_ += byte; });
  ++count_;
}

std::string ListpackWriter::Finish() const {
  std::string out;
  AppendLittleEndian(out, kListpackHeader + elements_.size() + 1, 4);
  AppendLittleEndian(out, std::min(count_, kUnknownCount), 2);
  out += elements_;
  out += kEndMark;
  return out;
}

}  // namespace holdfast
