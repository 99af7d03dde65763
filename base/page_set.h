#pragma once

#include <cstring>
#include <iterator>

namespace holdfast {

// Some of the allocator's pages, whose blocks should be allocated anew.
class PageSet {
 public:
  // It may claim an address needlessly, which costs only a move. If it does claim one, allocate the
  // replacement before asking about another.
  virtual bool Has(const void* address) const = 0;

  // Moves a block of `size` bytes from `operator new` if it lies here, and returns where it is.
  template <typename T>
  T* Vacate(T* block, size_t size) const {
    if (!Has(block)) return block;
    void* moved = std::memcpy(::operator new(size), block, size);
    ::operator delete(block);
    return static_cast<T*>(moved);
  }
  // The same for what a string or a vector holds. It keeps its capacity.
  template <typename Container>
  void VacateContents(Container& container) const {
    if (!Has(container.data())) return;
    Container moved;
    moved.reserve(container.capacity());
    moved.assign(std::make_move_iterator(container.begin()),
                 std::make_move_iterator(container.end()));
    container.swap(moved);
  }

 protected:
  ~PageSet() = default;
};

}  // namespace holdfast
