#pragma once

#include "plan/plan.h"

namespace widen::plan {

/// The 'lookup.*' options: widen's own, and Flink's in their new and old spellings.
void declare_cache_options(Options& options);
CachePolicy read_cache_policy(const Options& options);

}  // namespace widen::plan
