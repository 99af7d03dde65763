#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

namespace holdfast::simulation {

// A stack on which a function can stop halfway. All fibers share the thread that made them.
class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  // It must not be busy.
  ~Fiber();

  // Whether it has a function that has yet to return.
  bool busy() const { return body_ != nullptr; }
  // The function begins with the next Resume.
  void Assign(std::function<void()> body) { body_ = std::move(body); }
  // Runs the function until it returns or calls Suspend.
  void Resume();
  void Suspend() { Leave(/*for_good=*/false); }

 private:
  static void Main(unsigned address_high, unsigned address_low);
  void Leave(bool for_good);

  std::function<void()> body_;
  std::unique_ptr<char[]> stack_;
  ucontext_t own_{};
  ucontext_t caller_{};
  // What the sanitizers are told at each switch.
  [[maybe_unused]] const void* caller_stack_ = nullptr;
  [[maybe_unused]] size_t caller_stack_bytes_ = 0;
  [[maybe_unused]] void* tsan_own_ = nullptr;
  [[maybe_unused]] void* tsan_caller_ = nullptr;
};

}  // namespace holdfast::simulation
