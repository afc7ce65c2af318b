#pragma once

#include "runtime/pipeline.h"

namespace widen::cli {

/// Every connector, by its name in the 'connector' option.
Connectors all_connectors();

}  // namespace widen::cli
