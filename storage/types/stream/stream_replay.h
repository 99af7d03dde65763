// A stream as effects, and effects applied to a stream. Both go through its public interface.
// Threads: see Object.
#pragma once

#include <cstdint>

#include "storage/types/parts/object.h"

namespace holdfast {

class Stream;

// As Object::Serialize.
uint64_t SerializeStream(const Stream& stream, uint64_t cursor, Journal& out);
// As Object::Apply.
bool ApplyToStream(Stream& stream, uint8_t op, FieldReader& in);

}  // namespace holdfast
