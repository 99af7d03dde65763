#pragma once

#include <memory>

#include "node/net/socket.h"

namespace holdfast {

class TlsSession;

// As AdoptSocket, for a descriptor on which `session` has made its handshake.
std::unique_ptr<Socket> AdoptTlsSocket(AsioLoop& loop, const Endpoints& endpoints,
                                       int keepalive_seconds, std::shared_ptr<TlsSession> session);

}  // namespace holdfast
