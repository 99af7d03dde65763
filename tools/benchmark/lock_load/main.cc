// holdfast-lock-load: clients that take one lock and release it at once, over and over. Each has a
// thread. It prints one line of JSON.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <boost/program_options.hpp>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <map>
#include <sstream>
#include <thread>
#include <vector>

#include "tools/benchmark/flags.h"
#include "tools/benchmark/lock_load/locker.h"

namespace holdfast {
namespace {

namespace po = boost::program_options;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Contest {
  Clock::time_point start;  // After a warm-up.
  Clock::time_point end;
  std::atomic<int> inside = 0;
  std::atomic<const Locker*> last = nullptr;
  std::atomic<int64_t> hand_offs = 0;  // Grants to another client than the one before.
};

// Adds the wait before each grant that came in time, in microseconds.
Status Contend(Contest& contest, Locker& locker, std::vector<double>& waits) {
  for (Clock::time_point asked; (asked = Clock::now()) < contest.end;) {
    TRY(locker.Acquire());
    if (++contest.inside != 1) return Error("two clients held the lock at once");
    const bool handed_off = contest.last.exchange(&locker) != &locker;
    if (const auto granted = Clock::now(); granted >= contest.start && granted < contest.end) {
      waits.push_back(Seconds(granted - asked).count() * 1e6);
      if (handed_off) ++contest.hand_offs;
    }
    --contest.inside;
    TRY(locker.Release());
  }
  return Ok();
}

// At once, since the other clients may be waiting for a lock that will never be released.
void ExitOnError(const Status& status) {
  if (status.ok()) return;
  fmt::print(stderr, "{}\n", status.message());
  std::_Exit(1);
}

void Measure(const std::vector<std::unique_ptr<Locker>>& lockers, Seconds length) {
  const auto span = std::chrono::duration_cast<Clock::duration>(length);
  const Clock::time_point start = Clock::now() + span / 4;
  Contest contest{.start = start, .end = start + span};
  std::vector<std::vector<double>> waits(lockers.size());
  std::vector<std::jthread> threads;
  for (size_t i = 0; i < lockers.size(); ++i) {
    threads.emplace_back([&, i] { ExitOnError(Contend(contest, *lockers[i], waits[i])); });
  }
  std::this_thread::sleep_until(contest.start);
  const std::clock_t cpu_before = std::clock();
  std::this_thread::sleep_until(contest.end);
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC;
  threads.clear();

  std::vector<double> all;
  size_t fewest = SIZE_MAX;
  for (const std::vector<double>& own : waits) {
    all.insert(all.end(), own.begin(), own.end());
    fewest = std::min(fewest, own.size());
  }
  std::ranges::sort(all);
  const auto percentile = [&](size_t rank) {
    return all.empty() ? 0 : all[all.size() * rank / 100];
  };
  fmt::print(R"({{"hand_offs": {}, "grants": {}, "fewest_grants": {}, "cpu_seconds": {}, )"
             R"("median_us": {}, "p99_us": {}}})"
             "\n",
             contest.hand_offs.load(), all.size(), fewest, cpu_seconds, percentile(50),
             percentile(99));
}

Status Run(int argc, char** argv) {
  po::options_description flags("Usage: holdfast-lock-load --port PORT --lock KIND [options]");
  auto add = flags.add_options();
  add("port", po::value<uint16_t>(), "of a primary or leader on 127.0.0.1");
  add("lock", po::value<std::string>()->default_value(""), "quorum, set-nx or etcd");
  add("connections", po::value<int>()->default_value(50), "clients, from 1 to 1000");
  add("seconds", po::value<double>()->default_value(5), "up to 3600");
  po::variables_map given;
  po::store(po::command_line_parser(argc, argv).options(flags).positional({}).run(), given);

  const std::map<std::string, decltype(&OpenEtcdLocker)> kinds = {
      {"quorum", OpenQuorumLocker}, {"set-nx", OpenSetNxLocker}, {"etcd", OpenEtcdLocker}};
  const auto kind = kinds.find(given["lock"].as<std::string>());
  const int clients = given["connections"].as<int>();
  const double seconds = given["seconds"].as<double>();
  if (!given.contains("port") || kind == kinds.end() || clients < 1 || clients > 1000 ||
      !(seconds > 0 && seconds <= 3600)) {
    return Error((std::ostringstream() << flags).str());
  }
  std::vector<std::unique_ptr<Locker>> lockers;
  for (int number = 1; number <= clients; ++number) {
    TRY(lockers.emplace_back(), kind->second(given["port"].as<uint16_t>(), number));
  }
  Measure(lockers, Seconds(seconds));
  return Ok();
}

}  // namespace
}  // namespace holdfast

int main(int argc, char** argv) { return holdfast::RunProgram(holdfast::Run, argc, argv); }
