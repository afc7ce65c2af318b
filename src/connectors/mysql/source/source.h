#pragma once

#include <memory>
#include <vector>

#include "connectors/mysql/source/table_reader.h"
#include "runtime/source.h"

namespace widen::mysql {

/// Reads tables of one server, in the order given, and then follows its binlog if their settings say so.
std::unique_ptr<Source> make_source(std::vector<MappedTable> tables);

}  // namespace widen::mysql
