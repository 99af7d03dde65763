#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "node/config/setting_values.h"
#include "node/config/settings.h"
#include "node/config/settings_reader.h"
#include "node/config/small_file.h"

namespace holdfast {
namespace {

// The positive numbers on the first line of a file. "max" and -1, which mean no limit, are none.
std::vector<int64_t> NumbersIn(const std::string& path) {
  std::vector<int64_t> numbers;
  const auto text = ReadSmallFile(path);
  if (!text.ok()) return numbers;
  for (const std::string& word : SplitSettingList(text->substr(0, text->find('\n')))) {
    if (const auto number = ParseIntegerSetting(word, 1, INT64_MAX); number.ok()) {
      numbers.push_back(*number);
    }
  }
  return numbers;
}

// The process's cgroup for `controller`, under v1 or v2, and those above it: each may set a limit.
// A container often sees its own cgroup as the top one, and the deeper folders do not exist.
std::vector<std::string> CgroupFolders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  const auto text = ReadSmallFile(root + "/proc/self/cgroup");
  if (!text.ok()) return folders;
  for (std::string_view line : ConfigLines(*text)) {  // id:controllers:path
    line.remove_prefix(line.find(':') + 1);
    const std::vector<std::string> names = SplitSettingList(line.substr(0, line.find(':')));
    if (!names.empty() && std::count(names.begin(), names.end(), controller) == 0) continue;
    const std::string top = root + "/sys/fs/cgroup" + (names.empty() ? "" : "/" + controller);
    folders.push_back(top);
    for (std::string_view path = line.substr(line.find(':') + 1); path.starts_with('/');
         path = path.substr(0, path.rfind('/'))) {
      folders.push_back(top + std::string(path));
    }
  }
  return folders;
}

int UsableCores(const std::string& root) {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : static_cast<int64_t>(std::thread::hardware_concurrency());
  for (const std::string& folder : CgroupFolders(root, "cpu")) {
    std::vector<int64_t> quota_and_period;
    for (const char* file : {"/cpu.max", "/cpu.cfs_quota_us", "/cpu.cfs_period_us"}) {
      for (const int64_t number : NumbersIn(folder + file)) quota_and_period.push_back(number);
    }
    if (quota_and_period.size() == 2) {
      cores = std::min(cores, (quota_and_period[0] - 1) / quota_and_period[1] + 1);
    }
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

}  // namespace

Resources DetectResources(const std::string& root) {
  const int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  int64_t memory = physical;
  for (const std::string& folder : CgroupFolders(root, "memory")) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      for (const int64_t limit : NumbersIn(folder + file)) memory = std::min(memory, limit);
    }
  }
  return {.cores = UsableCores(root),
          .memory_bytes = static_cast<uint64_t>(memory),
          .memory_limited = memory < physical};
}

}  // namespace holdfast
