#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "connectors/mysql/source/mapping.h"
#include "runtime/source.h"

namespace widen::mysql {

/// Reads tables of one server, in the order given and in one transaction, and ends.
std::unique_ptr<Source> make_snapshot_source(std::vector<MappedTable> tables);

/// For Source::reread(). Each chunk is a transaction of its own, so that no ALTER TABLE has to wait, and
/// sees all before `position`. Of a first load that is under way there, it gives the part that is done.
Rereading read_again(MappedTable table, std::optional<LogPosition> position);

}  // namespace widen::mysql
