#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace widen::mysql {

/// The text of a JSON value after a partial update, from the text that MySQL showed for it before. Nothing
/// if the differences do not fit it.
std::optional<std::string> apply_json_differences(std::string_view before, std::string_view differences);

}  // namespace widen::mysql
