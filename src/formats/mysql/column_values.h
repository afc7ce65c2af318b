#pragma once

#include "data/column.h"
#include "formats/mysql/column.h"

// What an ALTER TABLE does to the values of a column, where that is certain.
namespace widen::mysql {

/// One row of the column's type: what a row has that was given no value. Null if only the server can tell.
ColumnPtr default_of(const ColumnDefinition& column);

/// Whether every value stays as it is when the column is changed so.
bool keeps_values(const ColumnDefinition& from, const ColumnDefinition& to);

}  // namespace widen::mysql
