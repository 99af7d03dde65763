#include "tools/benchmark/shard_load/cores.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/clock.h"

namespace holdfast {
namespace {

constexpr int kPassesPerLap = 1000;

struct alignas(64) SharedCacheLine {
  // Passes the line back whenever it comes. Each lap's time is kept if `laps_ns` is given.
  void PassBack(int core, uint64_t first_pass, std::vector<int64_t>* laps_ns) {
    PinThisThread(core);
    int64_t lap_start = 0;
    for (uint64_t pass = first_pass;; pass += 2) {
      for (uint64_t seen = passes; seen != pass; seen = passes) {
        if (seen >= kOver) return;
      }
      ++passes;
      if (laps_ns == nullptr || pass % kPassesPerLap != 0) continue;
      const int64_t now = MonotonicNs();
      if (pass != 0) laps_ns->push_back(now - lap_start);
      lap_start = now;
    }
  }

  static constexpr uint64_t kOver = uint64_t{1} << 63;
  std::atomic<uint64_t> passes = 0;
};

}  // namespace

std::vector<int> AllowedCores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

void PinThisThread(int core) {
  cpu_set_t only{};
  CPU_SET(core, &only);
  sched_setaffinity(0, sizeof only, &only);
}

double MeasureCoreDistance() {
  const std::vector<int> cores = AllowedCores();
  if (cores.size() < 2) return 0;
  SharedCacheLine line;
  std::vector<int64_t> laps_ns;
  {
    const std::jthread first(&SharedCacheLine::PassBack, &line, cores.front(), 0, &laps_ns);
    const std::jthread last(&SharedCacheLine::PassBack, &line, cores.back(), 1, nullptr);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    line.passes += SharedCacheLine::kOver;
  }
  if (laps_ns.empty()) return 0;
  std::ranges::sort(laps_ns);
  return static_cast<double>(laps_ns[laps_ns.size() / 2]) / kPassesPerLap;
}

}  // namespace holdfast
