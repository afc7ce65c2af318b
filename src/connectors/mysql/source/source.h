#pragma once

#include <memory>
#include <vector>

#include "connectors/mysql/source/mapping.h"
#include "runtime/source.h"

namespace widen::mysql {

/// Reads tables of one server, in the order given, and follows its binlog.
std::unique_ptr<Source> make_source(std::vector<MappedTable> tables);

}  // namespace widen::mysql
