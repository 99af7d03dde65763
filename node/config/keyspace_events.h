// The bits of `notify-keyspace-events`, each with the letter that names it in the setting.
#pragma once

#include <cstdint>

namespace holdfast {

// Where events are published. With neither, nothing is.
inline constexpr uint32_t kKeyspaceChannel = 1U << 0;  // K
inline constexpr uint32_t kKeyeventChannel = 1U << 1;  // E

inline constexpr uint32_t kGenericEvents = 1U << 2;       // g
inline constexpr uint32_t kStringEvents = 1U << 3;        // $
inline constexpr uint32_t kListEvents = 1U << 4;          // l
inline constexpr uint32_t kSetEvents = 1U << 5;           // s
inline constexpr uint32_t kHashEvents = 1U << 6;          // h
inline constexpr uint32_t kZSetEvents = 1U << 7;          // z
inline constexpr uint32_t kExpiredEvents = 1U << 8;       // x
inline constexpr uint32_t kEvictedEvents = 1U << 9;       // e
inline constexpr uint32_t kStreamEvents = 1U << 10;       // t
inline constexpr uint32_t kModuleEvents = 1U << 11;       // d: Bloom filters
inline constexpr uint32_t kKeyMissEvents = 1U << 12;      // m
inline constexpr uint32_t kNewKeyEvents = 1U << 13;       // n
inline constexpr uint32_t kOverwrittenEvents = 1U << 14;  // o
inline constexpr uint32_t kTypeChangedEvents = 1U << 15;  // c

// A: as in Redis, it leaves out m, n, o and c.
inline constexpr uint32_t kAllEvents = kGenericEvents | kStringEvents | kListEvents | kSetEvents |
                                       kHashEvents | kZSetEvents | kExpiredEvents | kEvictedEvents |
                                       kStreamEvents | kModuleEvents;

}  // namespace holdfast
