#pragma once

namespace holdfast {

class Acl;
class Dispatcher;
class GroupHandle;
class LiveSettings;
class Sharing;

// What CONFIG GET, SET and REWRITE work with. Whatever else must follow a change of the settings
// registers with LiveSettings. Any thread.
struct Configuration {
  Configuration(Dispatcher& dispatcher, GroupHandle& node_group, const Acl& node_acl,
                Sharing& node_sharing);
  Configuration(const Configuration&) = delete;
  Configuration& operator=(const Configuration&) = delete;
  ~Configuration() = default;

  LiveSettings& settings;
  GroupHandle& group;
  const Acl& acl;
  Sharing& sharing;
};

}  // namespace holdfast
