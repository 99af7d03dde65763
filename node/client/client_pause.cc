#include "node/client/client_pause.h"

#include "node/node.h"
#include "node/shard/scheduler.h"

namespace holdfast {

void AnnouncePause(Node& node) {
  node.scheduler().Change([&](Ticket& ticket) { ticket.writes_paused = node.pause().writes(); });
  node.NoteProgress();
}

}  // namespace holdfast
