#pragma once

namespace holdfast {

// Frees the calling thread's empty pages, at most once a second. The allocator keeps a page for
// each size that a thread has used, and learns of blocks that other threads freed only when that
// size is next wanted. So a thread that hands on buffers of many sizes keeps growing.
void TrimThreadHeap();

}  // namespace holdfast
