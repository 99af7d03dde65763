// The JSON that the dashboard shows. All text that users chose is escaped to printable ASCII.
#pragma once

#include <string>

namespace holdfast {

class Diagnostics;
class History;
class MoveWatch;
struct Vitals;

// These two name no key. For the HTTP port's thread.
std::string StatusJson(const Diagnostics& diagnostics, const Vitals& vitals, const History& history,
                       const MoveWatch& moves);
std::string HistoryJson(const History& history);

}  // namespace holdfast
