#include "node/config/live_settings.h"

#include "node/config/settings.h"

namespace holdfast {

LiveSettings::LiveSettings(const Settings& settings)
    : settings_(std::make_shared<const Settings>(settings)) {}

std::shared_ptr<const Settings> LiveSettings::Get() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

Result<Settings> LiveSettings::Checked(const Settings& former, NamesAndValues asked) const {
  TRY(Settings changed, WithChanges(former, asked));
  for (const Preparer& check : checks_) TRY(check(former, changed, asked));
  return changed;
}

Status LiveSettings::Check(NamesAndValues asked) {
  const std::lock_guard changing(change_mutex_);
  return Checked(*Get(), asked).status();
}

Status LiveSettings::Change(NamesAndValues asked) {
  const std::lock_guard changing(change_mutex_);
  const std::shared_ptr<const Settings> former = Get();
  TRY(const Settings changed, Checked(*former, asked));
  for (const Preparer& prepare : preparers_) TRY(prepare(*former, changed, asked));
  {
    const std::lock_guard lock(mutex_);
    settings_ = std::make_shared<const Settings>(changed);
  }
  ++version_;
  for (const Listener& listener : listeners_) listener(*former, changed);
  return Ok();
}

Status LiveSettings::Rewrite(const Settings& stored) {
  const std::lock_guard changing(change_mutex_);
  return RewriteConfigFile(stored);
}

}  // namespace holdfast
