#pragma once

#include <string>
#include <string_view>

namespace widen::mysql {

/// Appends the text that MySQL shows for a JSON value in its binary form. Since 8.0 it marks a double
/// that is a whole number, as in "1.0".
void format_json(std::string_view bytes, bool marks_whole_doubles, std::string& out);

}  // namespace widen::mysql
