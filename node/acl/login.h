#pragma once

namespace holdfast {

// Who a client is, as Acl keeps it. It belongs to the client.
struct Login {
  bool authenticated = false;
};

}  // namespace holdfast
