// The JSON that the dashboard shows. All text that users chose is escaped to printable ASCII.
#pragma once

#include <memory>
#include <string>

namespace holdfast {

class History;
class LockSurvey;
class MoveWatch;
class Node;
struct User;
struct Vitals;

// These two name no key.
std::string StatusJson(Node& node, const Vitals& vitals, const History& history,
                       const MoveWatch& moves);
std::string HistoryJson(const History& history);

// Has each list whose command the user may run, with the keys that the user may read.
std::string KeysJson(Node& node, const std::shared_ptr<const User>& user, LockSurvey& locks);

}  // namespace holdfast
