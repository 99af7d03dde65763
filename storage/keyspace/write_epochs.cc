#include "storage/keyspace/write_epochs.h"

#include <algorithm>

namespace holdfast {

WriteEpochs::WriteEpochs() : by_hash_(kPlaces) {}

void WriteEpochs::Consult(uint64_t hash) {
  consulted_ = std::max({consulted_, floor_, by_hash_[hash % kPlaces]});
}

}  // namespace holdfast
