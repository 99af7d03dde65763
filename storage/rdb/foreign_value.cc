#include "storage/rdb/foreign_value.h"

#include <string_view>

namespace holdfast {
namespace {

// A module writes fields, each after a number that gives its kind.
Status SkipModuleFields(RdbReader& in) {
  enum Field : uint64_t { kEnd, kSigned, kUnsigned, kFloat, kDouble, kString };
  while (true) {
    TRY(const uint64_t field, in.Length());
    if (field == kEnd) return Ok();
    if (field == kSigned || field == kUnsigned) {
      TRY(in.Length());
    } else if (field == kFloat || field == kDouble) {
      TRY(in.Bytes(field == kFloat ? 4 : 8));
    } else if (field == kString) {
      TRY(in.String());
    } else {
      return Error("a module's value has a field of an unknown kind");
    }
  }
}

// A count, an insertion cursor if there is one, and each element after its index and its kind.
Status SkipArray(RdbReader& in) {
  enum Element : uint64_t { kString, kInteger, kDouble, kShortString };
  TRY(uint64_t left, in.Length());
  TRY(const uint64_t has_cursor, in.Length());
  if (has_cursor != 0) TRY(in.Length());
  for (; left != 0; --left) {
    TRY(in.Length());
    TRY(const uint64_t element, in.Length());
    if (element > kShortString) return Error("an array has an element of an unknown kind");
    TRY(element == kInteger || element == kDouble ? in.Bytes(8) : in.String());
  }
  return Ok();
}

}  // namespace

Result<std::string> SkipForeignValue(RdbType type, RdbReader& in) {
  if (type == RdbType::kArray) {
    TRY(SkipArray(in));
    return "keys of the type array";
  }
  TRY(const std::string name, SkipModuleValue(in));
  return "keys of the module type " + name;
}

// The ID is nine letters of six bits each, and then ten bits of version.
Result<std::string> SkipModuleValue(RdbReader& in) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  TRY(const uint64_t id, in.Length());
  std::string name;
  for (int shift = 58; shift >= 10; shift -= 6) name += kLetters[(id >> shift) % kLetters.size()];
  TRY(SkipModuleFields(in));
  return name;
}

Status SkipKeyMetadata(RdbReader& in) {
  constexpr size_t kClassBytes = 4;
  TRY(uint64_t classes, in.Length());
  for (; classes != 0; --classes) {
    TRY(in.Bytes(kClassBytes));
    TRY(SkipModuleFields(in));
  }
  return Ok();
}

}  // namespace holdfast
