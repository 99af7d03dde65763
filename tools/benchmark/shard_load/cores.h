#pragma once

#include <vector>

namespace holdfast {

// Those on which the calling thread may run.
std::vector<int> AllowedCores();
void PinThisThread(int core);

// The nanoseconds that a cache line takes from the first of this process's cores to the last, or 0
// if they never ran at once. A virtual machine's host may change that from one second to the next.
double MeasureCoreDistance();

}  // namespace holdfast
