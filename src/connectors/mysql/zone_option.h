#pragma once

#include <optional>

#include "data/options.h"
#include "data/time.h"

namespace widen::mysql {

/// The option 'server-time-zone'.
std::optional<Zone> read_zone(const Options& options);

}  // namespace widen::mysql
