#include "node/resp/reply.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/text/number.h"

namespace holdfast {
namespace {

constexpr size_t kMinCapacity = 256;
constexpr size_t kKeptCapacity = size_t{16} << 10;
constexpr size_t kMaxHeaderBytes = 23;

}  // namespace

Reply& Reply::operator=(Reply&& other) noexcept {
  bytes_ = std::move(other.bytes_);
  size_ = std::exchange(other.size_, 0);
  capacity_ = std::exchange(other.capacity_, 0);
  pins_ = std::exchange(other.pins_, {});
  pinned_bytes_ = std::exchange(other.pinned_bytes_, 0);
  limit_ = other.limit_;
  resp3_ = other.resp3_;
  overflowed_ = std::exchange(other.overflowed_, false);
  return *this;
}

bool Reply::Grow(size_t extra) {
  if (overflowed_ || size_ + extra > limit_) {
    overflowed_ = true;
    return false;
  }
  capacity_ = std::min(limit_, std::max({kMinCapacity, 2 * capacity_, size_ + extra + 2}));
  auto grown = std::make_unique_for_overwrite<char[]>(capacity_);
  std::copy_n(bytes_.get(), size_, grown.get());
  bytes_ = std::move(grown);
  return true;
}

void Reply::Header(char type, int64_t number) {
  char* out = Extend(kMaxHeaderBytes);
  if (out == nullptr) return;
  *out++ = type;
  if (number >= 0 && number < 100) {
    if (number >= 10) *out++ = static_cast<char>('0' + number / 10);
    *out++ = static_cast<char>('0' + number % 10);
  } else {
    out = std::to_chars(out, out + kMaxHeaderBytes - 3, number).ptr;
  }
  *out++ = '\r';
  *out++ = '\n';
  size_ = out - bytes_.get();
}

void Reply::OneLine(char type, std::string_view text) {
  Raw({&type, 1});
  const size_t start = size_;
  Line(text);
  if (overflowed_) return;
  std::replace_if(
      bytes_.get() + start, bytes_.get() + start + text.size(),
      [](char c) { return c == '\r' || c == '\n'; }, ' ');
}

void Reply::Bulk(std::string_view bytes, std::shared_ptr<const void> owner) {
  Header('$', static_cast<int64_t>(bytes.size()));
  pinned_bytes_ += bytes.size();
  pins_.push_back({size_, bytes, std::move(owner)});
  Raw("\r\n");
}

void Reply::Double(double value) {
  const NumberText text(value);
  resp3_ ? OneLine(',', text.view()) : Bulk(text.view());
}

void Reply::Bool(bool value) { resp3_ ? Raw(value ? "#t\r\n" : "#f\r\n") : Integer(value); }

void Reply::BigNumber(std::string_view digits) { resp3_ ? OneLine('(', digits) : Bulk(digits); }

void Reply::Verbatim(std::string_view text, std::string_view format) {
  if (!resp3_) return Bulk(text);
  std::string prefix(format.substr(0, 3));
  prefix.resize(3, ' ');
  Header('=', static_cast<int64_t>(text.size() + 4));
  Raw(prefix + ':');
  Line(text);
}

void Reply::MoveBack(Mark start, size_t header) {
  if (overflowed_) return;
  char text[kMaxHeaderBytes];
  const size_t size = size_ - header;
  std::memcpy(text, bytes_.get() + header, size);
  std::memmove(bytes_.get() + start.bytes + size, bytes_.get() + start.bytes, header - start.bytes);
  std::memcpy(bytes_.get() + start.bytes, text, size);
  for (size_t i = start.pins; i < pins_.size(); ++i) pins_[i].at += size;
}

void Reply::ArrayAt(Mark start, size_t size) {
  const size_t header = size_;
  Array(size);
  MoveBack(start, header);
}

void Reply::MapAt(Mark start, size_t pairs) {
  const size_t header = size_;
  Map(pairs);
  MoveBack(start, header);
}

void Reply::Append(const Reply& other, Mark from, Mark to) {
  overflowed_ = overflowed_ || other.overflowed_;
  for (size_t i = from.pins; i < to.pins; ++i) {
    const Pin& pin = other.pins_[i];
    pins_.push_back({size_ + pin.at - from.bytes, pin.bytes, pin.owner});
    pinned_bytes_ += pin.bytes.size();
  }
  Raw({other.bytes_.get() + from.bytes, to.bytes - from.bytes});
}

void Reply::Rewind(Mark to) {
  size_ = to.bytes;
  for (; pins_.size() > to.pins; pins_.pop_back()) pinned_bytes_ -= pins_.back().bytes.size();
}

void Reply::Clear() {
  Rewind({});
  overflowed_ = false;
  if (capacity_ > kKeptCapacity) {
    bytes_.reset();
    capacity_ = 0;
  }
}

void Reply::Pieces(std::vector<std::string_view>& out) const {
  size_t from = 0;
  for (const Pin& pin : pins_) {
    out.emplace_back(bytes_.get() + from, pin.at - from);
    out.emplace_back(pin.bytes);
    from = pin.at;
  }
  out.emplace_back(bytes_.get() + from, size_ - from);
}

std::string Reply::ToString() const {
  std::vector<std::string_view> pieces;
  Pieces(pieces);
  std::string joined;
  joined.reserve(size());
  for (const std::string_view piece : pieces) joined += piece;
  return joined;
}

}  // namespace holdfast
