#include "node/command/batch/prefetch.h"

#include "base/prefetch.h"

namespace holdfast {

void PrefetchObjects(std::span<const Object*> objects) {
  // Past this the processor's own prefetching takes over, and a command may need none of it.
  constexpr size_t kMaxBytes = 1024;
  // No collection that has a room is bigger.
  constexpr size_t kClassBytes = 32;
  for (const Object* object : objects) Prefetch(object);
  for (int step = 0; !objects.empty(); ++step) {
    size_t kept = 0;
    for (const Object* object : objects) {
      if (const size_t room = object->room(); room != 0) {
        PrefetchBytes(object, std::min(kClassBytes + room, kMaxBytes));
      } else if (object->PrefetchStep(step)) {
        objects[kept++] = object;
      }
    }
    objects = objects.first(kept);
  }
}

}  // namespace holdfast
