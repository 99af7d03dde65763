#include "node/features/hot_keys/hot_keys.h"

#include <algorithm>
#include <cmath>

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/config/live_settings.h"
#include "node/features/diagnostics/diagnostics.h"
#include "node/features/diagnostics/reports/json_rows.h"
#include "node/features/diagnostics/reports/key_rows.h"
#include "node/features/diagnostics/reports/metrics_writer.h"

namespace holdfast {

std::span<const Command> HotKeyCommands();

HotKeys::HotKeys(Dispatcher& dispatcher, Diagnostics& diagnostics)
    : dispatcher_(dispatcher),
      sampler_(dispatcher.engine()),
      profile_(dispatcher.engine(), dispatcher.observers()) {
  dispatcher.observers().set_sampler(sampler_);
  dispatcher.observers().Add(profile_);
  dispatcher.engine().Observe(profile_);
  dispatcher.commands().Bind(HotKeyCommands(), *this);
  diagnostics.Add(*this);
}

void HotKeys::AddMetrics(MetricsWriter& metrics) {
  const auto settings = dispatcher_.engine().settings().Get();
  metrics.One("hot_keys",
              std::ranges::count_if(sampler_.Hottest(nullptr),
                                    [&](const HotKey& key) { return key.IsHot(*settings); }),
              "Keys known to be at or over hotkeys-requests-per-second.");
}

void HotKeys::AddKeyLists(const std::shared_ptr<const User>& user, boost::json::object& lists) {
  if (!MayList(*user, dispatcher_.commands(), "holdfast|hotkeys")) return;
  const auto settings = dispatcher_.engine().settings().Get();
  const auto describe = [&](const HotKey& hot) {
    boost::json::object row = KeyRow(hot.key);
    row.insert({{"requests_per_second", std::llround(hot.per_second)},
                {"write_percent", std::llround(100 * hot.write_share)},
                {"hot", hot.IsHot(*settings)}});
    return row;
  };
  lists["hot"] = JsonRows(sampler_.Hottest(user.get()), describe, kMaxKeyRows);
}

}  // namespace holdfast
