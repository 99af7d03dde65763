#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

// Writes replies in RESP2 or RESP3 into memory. Each method names a RESP3 type, and writes what
// Redis puts in its place for RESP2. One thread at a time.
class Reply {
 public:
  // A position between replies.
  struct Mark {
    size_t bytes = 0;
    size_t pins = 0;
  };

  Reply() = default;
  Reply(Reply&& other) noexcept { *this = std::move(other); }
  Reply& operator=(Reply&& other) noexcept;

  bool resp3() const { return resp3_; }
  void set_resp3(bool resp3) { resp3_ = resp3; }

  void Simple(std::string_view text) { OneLine('+', text); }
  // `message` starts with its code. Line breaks in it become spaces.
  void Error(std::string_view message) { OneLine('-', message); }
  void Integer(int64_t value) { Header(':', value); }
  void Bulk(std::string_view bytes) {
    Header('$', static_cast<int64_t>(bytes.size()));
    Line(bytes);
  }
  // Refers to the bytes, which `owner` keeps as they are, instead of copying them.
  void Bulk(std::string_view bytes, std::shared_ptr<const void> owner);
  void Double(double value);
  void Bool(bool value);
  void BigNumber(std::string_view digits);
  void Verbatim(std::string_view text, std::string_view format = "txt");
  void Null() { Raw(resp3_ ? "_\r\n" : "$-1\r\n"); }
  void NullArray() { Raw(resp3_ ? "_\r\n" : "*-1\r\n"); }

  // The elements follow.
  void Array(size_t size) { Header('*', static_cast<int64_t>(size)); }
  void Set(size_t size) { Header(resp3_ ? '~' : '*', static_cast<int64_t>(size)); }
  void Push(size_t size) { Header(resp3_ ? '>' : '*', static_cast<int64_t>(size)); }
  void Map(size_t pairs) {
    Header(resp3_ ? '%' : '*', static_cast<int64_t>(resp3_ ? pairs : 2 * pairs));
  }
  // For a size that is known only after the elements: take mark() before them, then call one of
  // these, innermost first. They move the elements' bytes once.
  void ArrayAt(Mark start, size_t size);
  void MapAt(Mark start, size_t pairs);

  // Bytes that are RESP already.
  void Raw(std::string_view bytes) {
    if (char* out = Extend(bytes.size()); out != nullptr) bytes.copy(out, bytes.size());
  }
  // What `other` holds between two marks.
  void Append(const Reply& other, Mark from, Mark to);
  void Append(const Reply& other) { Append(other, {}, other.mark()); }

  Mark mark() const { return {size_, pins_.size()}; }
  // Drops what was written since the mark.
  void Rewind(Mark to);
  // Drops everything, and gives back the memory if it is more than a typical batch needs.
  void Clear();

  // Once the copied bytes would pass the limit, nothing more is kept and overflowed() stays true,
  // until it is cleared. The connection is then closed, so a long loop may as well stop.
  void set_limit(size_t limit) { limit_ = limit; }
  size_t limit() const { return limit_; }
  bool overflowed() const { return overflowed_; }
  void set_overflowed(bool overflowed) { overflowed_ = overflowed; }

  bool empty() const { return size_ == 0; }
  // On the wire, referred bytes included.
  size_t size() const { return size_ + pinned_bytes_; }
  size_t capacity() const { return capacity_; }
  // Appends the pieces that make up the wire bytes.
  void Pieces(std::vector<std::string_view>& out) const;
  // The bytes since the mark, leaving out any that are referred to.
  std::string_view CopiedSince(Mark from) const {
    return {bytes_.get() + from.bytes, size_ - from.bytes};
  }
  // All the wire bytes in one string.
  std::string ToString() const;

 private:
  // Bytes that belong at offset `at` of the copied ones.
  struct Pin {
    size_t at;
    std::string_view bytes;
    std::shared_ptr<const void> owner;
  };

  // Room for `size` more bytes, or null past the limit.
  char* Extend(size_t size) {
    if (capacity_ - size_ < size && !Grow(size)) return nullptr;
    char* out = bytes_.get() + size_;
    size_ += size;
    return out;
  }
  bool Grow(size_t extra);
  void Line(std::string_view bytes) {
    if (char* out = Extend(bytes.size() + 2); out != nullptr) {
      bytes.copy(out, bytes.size());
      out[bytes.size()] = '\r';
      out[bytes.size() + 1] = '\n';
    }
  }
  void Header(char type, int64_t number);
  void OneLine(char type, std::string_view text);
  // Moves what was written since `header` back to `start`.
  void MoveBack(Mark start, size_t header);

  std::unique_ptr<char[]> bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
  std::vector<Pin> pins_;
  size_t pinned_bytes_ = 0;
  size_t limit_ = SIZE_MAX;
  bool resp3_ = false;
  bool overflowed_ = false;
};

}  // namespace holdfast
