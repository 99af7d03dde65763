#include "tests/node/engine/simulation/fiber.h"

#include <cstdint>

#include "base/result.h"

#ifdef __has_feature
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#define WITH_ASAN
#include <sanitizer/common_interface_defs.h>
#endif
#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define WITH_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace holdfast::simulation {
namespace {

constexpr size_t kStackBytes = size_t{256} << 10;

}  // namespace

Fiber::Fiber() : stack_(std::make_unique_for_overwrite<char[]>(kStackBytes)) {
  INVARIANT(getcontext(&own_) == 0);
  own_.uc_stack.ss_sp = stack_.get();
  own_.uc_stack.ss_size = kStackBytes;
  const auto address = reinterpret_cast<uint64_t>(this);
  // It passes only ints.
  makecontext(&own_, reinterpret_cast<void (*)()>(Main), 2, static_cast<unsigned>(address >> 32),
              static_cast<unsigned>(address));
  // Or ASan's swapcontext would forget, at every switch, which parts of the stack are red zones.
  own_.uc_stack = {};
#ifdef WITH_TSAN
  tsan_own_ = __tsan_create_fiber(0);
#endif
}

Fiber::~Fiber() {
  INVARIANT(!busy());
  Resume();
#ifdef WITH_TSAN
  __tsan_destroy_fiber(tsan_own_);
#endif
}

void Fiber::Main(unsigned address_high, unsigned address_low) {
  Fiber& fiber = *reinterpret_cast<Fiber*>(uint64_t{address_high} << 32 | address_low);
#ifdef WITH_ASAN
  __sanitizer_finish_switch_fiber(nullptr, &fiber.caller_stack_, &fiber.caller_stack_bytes_);
#endif
  while (fiber.busy()) {
    fiber.body_();
    fiber.body_ = nullptr;
    fiber.Suspend();
  }
  fiber.Leave(/*for_good=*/true);
}

void Fiber::Resume() {
#ifdef WITH_ASAN
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, stack_.get(), kStackBytes);
#endif
#ifdef WITH_TSAN
  tsan_caller_ = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(tsan_own_, 0);
#endif
  INVARIANT(swapcontext(&caller_, &own_) == 0);
#ifdef WITH_ASAN
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
#endif
}

void Fiber::Leave([[maybe_unused]] bool for_good) {
#ifdef WITH_ASAN
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(for_good ? nullptr : &fake_stack, caller_stack_,
                                 caller_stack_bytes_);
#endif
#ifdef WITH_TSAN
  __tsan_switch_to_fiber(tsan_caller_, 0);
#endif
  INVARIANT(swapcontext(&own_, &caller_) == 0);
#ifdef WITH_ASAN
  __sanitizer_finish_switch_fiber(fake_stack, &caller_stack_, &caller_stack_bytes_);
#endif
}

}  // namespace holdfast::simulation
