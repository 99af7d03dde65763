#include "storage/rdb/checksum.h"

#include <isa-l/crc64.h>

namespace holdfast {

// ISA-L inverts the sum on the way in and out, and Redis does not.
uint64_t RdbChecksum(std::string_view bytes, uint64_t so_far) {
  return ~crc64_jones_refl(~so_far, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace holdfast
