#pragma once

namespace holdfast {

class Node;

// Has clients' buffers count towards `maxmemory` if they have no limit of their own. Any thread; it
// takes effect on worker 0 soon after.
void RecountClientBuffers(Node& node);

}  // namespace holdfast
