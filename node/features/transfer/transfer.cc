#include "node/features/transfer/transfer.h"

#include "node/command/command_table.h"
#include "node/command/dispatcher.h"
#include "node/engine/engine.h"

namespace holdfast {

std::span<const Command> TransferCommands();

Transfer::Transfer(Dispatcher& dispatcher, GroupHandle& group) : group_(group) {
  dispatcher.commands().Bind(TransferCommands(), *this);
  dispatcher.engine().Observe(expiry_hold_);
}

}  // namespace holdfast
