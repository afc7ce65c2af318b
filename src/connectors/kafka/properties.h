#pragma once

#include <map>
#include <string>

#include "plan/table.h"

namespace widen::kafka {

/// librdkafka's settings, by name.
using Properties = std::map<std::string, std::string>;

/// Translates a table's 'properties.*', which may have the names of Java's client or of librdkafka.
/// Throws UsageError for one that cannot be honoured.
Properties read_properties(const ExternalTable& table);

}  // namespace widen::kafka
