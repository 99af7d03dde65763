#pragma once

#include "base/page_set.h"

namespace holdfast {

// Has every address, so that everything moves.
struct Everywhere final : PageSet {
  bool Has(const void* /*address*/) const override { return true; }
};

}  // namespace holdfast
