#include "node/engine/admission.h"

#include "node/engine/engine.h"
#include "node/engine/scheduler.h"

namespace holdfast {

void AnnouncePause(Node& node) {
  node.scheduler().Change([&](Ticket& ticket) { ticket.writes_paused = node.pause().writes(); });
  node.NoteProgress();
}

}  // namespace holdfast
