#pragma once

#include "formats/mysql/column.h"
#include "formats/mysql/tokens.h"

// The parts of a column's definition. Each function passes what it reads.
namespace widen::mysql {

/// A type in any spelling, such as "INTEGER(11) UNSIGNED". The result is classified, and has no name.
ColumnDefinition read_type(Tokens& in);

/// What follows DEFAULT.
Default read_default(Tokens& in);

/// The name of a character set or a collation, as the newest servers spell it.
std::string read_charset(Tokens& in);

}  // namespace widen::mysql
