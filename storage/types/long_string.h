#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/byte_block.h"
#include "storage/types/parts/object.h"

namespace holdfast {

// A string too long to share its key's allocation. Snapshots and replies share its bytes, and a
// write copies them if they are shared.
class LongString final : public Object {
 public:
  static constexpr Type kType = Type::kString;

  explicit LongString(std::string_view bytes = {});
  // Shares the block in which the bytes lie. Its other owners leave them as they are.
  LongString(std::shared_ptr<ByteBlock> block, std::string_view bytes);

  std::string_view view() const { return {block_->data() + offset_, size_}; }
  // Keeps the present bytes alive and unchanged.
  std::shared_ptr<const void> Pin() const { return block_; }
  // Overwrites from `offset`, padding with zero bytes up to there.
  void Patch(size_t offset, std::string_view bytes);
  // Where PFCOUNT keeps its answer until the bytes change. It is neither logged nor saved.
  std::optional<int64_t>& estimate() const { return estimate_; }

  Type type() const override { return kType; }
  std::string_view encoding() const override { return "raw"; }
  size_t size() const override { return size_; }
  bool Vanishes() const override { return false; }
  size_t MemoryUsage() const override;
  std::unique_ptr<Object> Share() const override;
  bool FreeSome() override;
  void Vacate(const PageSet& pages, Portion portion) override;
  uint64_t Serialize(uint64_t cursor, Journal& out) const override;
  bool Apply(uint8_t op, FieldReader& in) override;

 private:
  void MoveToBlockOf(size_t capacity);

  std::shared_ptr<ByteBlock> block_;
  size_t offset_ = 0;
  size_t size_;
  mutable std::optional<int64_t> estimate_;
};

}  // namespace holdfast
