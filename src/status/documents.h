#pragma once

#include "status/snapshot.h"

namespace widen::status {

/// Bad records, examples and the texts of errors may quote rows.
enum class Contents { Hidden, Shown };

/// For /api/status.
std::string as_json(const Snapshot& snapshot, Contents contents);

/// For /metrics, in Prometheus' text format. It has no row contents.
std::string as_metrics(const Snapshot& snapshot);

}  // namespace widen::status
