#pragma once

#include <string>
#include <utility>
#include <vector>

#include "connectors/mysql/source/checkpoint.h"
#include "connectors/mysql/source/settings.h"

// Which tables a plan is made for, from the stored position where that knows them, and else from the server.
namespace widen::mysql {

/// Throws UsageError if the table cannot be followed.
FollowedTable find_table(Server& server, const ExternalTable& table, const Settings& settings,
                         const Checkpoint& stored);

/// The names of the tables that CREATE DATABASE ... AS DATABASE copies.
std::vector<std::string> copied_tables(Server& server, const ExternalTable& database,
                                       const Checkpoint& stored);
/// For a table that appears later. It warns of one that cannot be copied.
bool can_copy(Server& server, const TableName& name);

/// Why a table's shape has no key, and what to do about it.
std::pair<std::string, std::string> keyless_text(const FollowedTable& table);

}  // namespace widen::mysql
