#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/kafka/message_shape.h"
#include "connectors/kafka/position.h"
#include "connectors/kafka/scan.h"
#include "formats/schema/table_history.h"

// Messages that are read out of turn, for a table that declares no columns.
namespace widen::kafka {

/// Whether the format's messages say what columns they have.
bool describes_itself(const Format& format);

/// The table's history at `position`. If that has none, it starts with the oldest message that is to be read,
/// or else with the last one before. Throws Unavailable if there is no such message yet.
TableHistory history_at(const ExternalTable& table, const Position& position);

/// Canal sends DDL to partition 0, so rows in the others can overtake it. Follows the statements of that
/// partition from offset `from` on, up to the one that explains these rows. Nothing if none does.
std::optional<TableHistory> with_overtaken_statements(TableHistory history, const ExternalTable& table,
                                                      const std::string& topic, int64_t from,
                                                      const std::string& shard, const Moment& moment,
                                                      const TableShape& shape);

}  // namespace widen::kafka
