#pragma once

#include <string>
#include <string_view>

#include "data/column.h"
#include "data/time.h"

// Values to and from their SQL text, for CAST, text formats and messages. An instant is read and
// written as a wall-clock time in `zone`, unless the text has an offset of its own.
namespace widen {

/// Appends the value that `text` spells and returns true, or appends nothing and returns false.
/// Spaces around anything but a string are ignored. Strings and bytes are taken as they are.
using TextParser = bool (*)(std::string_view text, const Type& type, const Zone& zone, Column& out);
TextParser text_parser(const Type& type);

/// Appends the text of a value that is not NULL. Floats are spelt as Java does ("1.0E10").
using TextPrinter = void (*)(const Column& column, size_t row, const Type& type, const Zone& zone,
                             std::string& out);
TextPrinter text_printer(const Type& type);

/// One value for a message, NULL included.
std::string value_text(const Column& column, size_t row, const Type& type, const Zone& zone = {});

}  // namespace widen
