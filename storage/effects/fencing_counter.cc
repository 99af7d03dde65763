#include "storage/effects/fencing_counter.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/result.h"

namespace holdfast {
namespace {

using Tag = std::array<char, kFencingTagBytes>;

// The checksum maps pairs of bytes one to one, so each slot has four. The choice is stored.
std::vector<Tag> FindTags() {
  std::vector<Tag> tags(kSlotCount);
  for (unsigned pair = 0; pair <= UINT16_MAX; ++pair) {
    const Tag tag{'{', static_cast<char>(pair >> 8), static_cast<char>(pair), '}'};
    if (tag[1] != '}' && tag[2] != '}') tags[SlotOf({tag.data(), tag.size()})] = tag;
  }
  INVARIANT(std::ranges::count(tags, Tag{}) == 0);
  return tags;
}

}  // namespace

Key FencingCounterKey(uint16_t slot) {
  static const std::vector<Tag> tags = FindTags();
  return {kFencingDb, {tags[slot].data(), sizeof(Tag)}, slot};
}

}  // namespace holdfast
