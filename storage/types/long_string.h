#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "storage/types/parts/object.h"

namespace holdfast {

// A string too long to share its key's allocation. Snapshots and replies share its bytes, and a
// write copies them if they are shared.
class LongString final : public Object {
 public:
  static constexpr Type kType = Type::kString;

  explicit LongString(std::string_view bytes = {});

  std::string_view view() const { return *bytes_; }
  // Keeps the present bytes alive and unchanged.
  std::shared_ptr<const std::string> Pin() const { return bytes_; }
  // Overwrites from `offset`, padding with zero bytes up to there.
  void Patch(size_t offset, std::string_view bytes);
  // Where PFCOUNT keeps its answer until the bytes change. It is neither logged nor saved.
  std::optional<int64_t>& estimate() const { return estimate_; }

  Type type() const override { return kType; }
  std::string_view encoding() const override { return "raw"; }
  size_t size() const override { return bytes_->size(); }
  bool Vanishes() const override { return false; }
  size_t MemoryUsage() const override;
  std::unique_ptr<Object> Share() const override;
  void Vacate(const PageSet& pages, Portion portion) override;
  uint64_t Serialize(uint64_t cursor, Journal& out) const override;
  bool Apply(uint8_t op, FieldReader& in) override;

 private:
  std::shared_ptr<std::string> bytes_;
  mutable std::optional<int64_t> estimate_;
};

}  // namespace holdfast
