// The sequences that Redis packs into one string. One thread at a time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"

namespace holdfast {

enum class Packing : uint8_t { kListpack, kZiplist, kIntset, kZipmap };

// Walks the elements, and checks each as it comes. By AtEnd() all of the bytes have been checked.
class PackedReader {
 public:
  // The bytes outlive the reader.
  static Result<PackedReader> Open(Packing packing, std::string_view bytes);

  bool AtEnd() const { return rest_.empty(); }
  // An integer comes as its decimal text, in `room`. Reading at the end is an error.
  Result<std::string_view> String(std::string& room);
  Result<int64_t> Integer();

 private:
  using Element = std::variant<std::string_view, int64_t>;

  explicit PackedReader(Packing packing) : packing_(packing) {}

  Status OpenList(std::string_view bytes);
  Status OpenIntset(std::string_view bytes);
  Status OpenZipmap(std::string_view bytes);
  Status CheckEnd() const;
  Result<Element> Next();
  Result<std::string_view> Take(uint64_t size);
  Result<Element> TakeInteger(size_t size);
  Result<Element> TakeString(uint64_t size);
  Result<Element> ListpackContent();
  Result<Element> ListpackElement();
  Result<Element> ZiplistContent();
  Result<Element> ZiplistElement();
  Result<Element> IntsetElement();
  Result<Element> ZipmapElement();

  Packing packing_;
  std::string_view rest_;
  uint64_t declared_count_ = 0;
  uint64_t count_ = 0;
  size_t element_size_ = 0;  // A ziplist's latest element, or each of an intset's.
  size_t tail_size_ = 0;     // What a ziplist's header says of its last element.
  int64_t previous_ = 0;     // An intset's latest element.
};

class ListpackWriter {
 public:
  void String(std::string_view bytes);
  void Integer(int64_t value);
  // So far, without the header.
  size_t ByteCount() const { return elements_.size(); }
  std::string Finish() const;

 private:
  void EndElement(size_t start);

  std::string elements_;
  uint64_t count_ = 0;
};

}  // namespace holdfast
