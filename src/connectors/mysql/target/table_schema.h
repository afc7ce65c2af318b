#pragma once

#include <optional>
#include <string>

#include "connectors/relational/database.h"

namespace widen::mysql {

/// Of a table in the session's database. An index on a prefix or an expression lists "" for that part.
std::optional<relational::StoredTable> inspect_table(relational::Database& database, const std::string& name,
                                                     const TargetTable& target);

/// The type of a new column, as the server spells it, but for the display width of integers.
std::string column_type(const TargetTable& target, const Field& column, bool in_key);

/// `exact_collation` is the one that tells most strings apart on this server.
std::string create_statement(const TargetTable& target, const Schema& columns, std::string_view comment,
                             std::string_view exact_collation);

std::string alter_statement(const TargetTable& target, std::span<const relational::ColumnChange> changes,
                            std::string_view exact_collation);

/// See Database::replace_table().
void replace_table(relational::Database& database, const TargetTable& target, const std::string& name,
                   const std::string& fresh);

}  // namespace widen::mysql
