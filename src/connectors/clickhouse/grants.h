#pragma once

#include "connectors/clickhouse/site.h"

namespace widen::clickhouse {

/// Throws RunError, with the GRANT to run, if the user could not write the target. A server before 24.11
/// cannot be asked, and passes.
void check_grants(const Site& site);

}  // namespace widen::clickhouse
