#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The little of ClickHouse's SQL that has to be written or read here.
namespace widen::clickhouse {

std::string quote_name(std::string_view name);
std::string quote_text(std::string_view text);

/// Hexadecimal digits that stand for `text`, the same in every run.
std::string digest(std::string_view text);

/// The items of "a, f(b, c)" or "(a, f(b, c))". Nothing if a quote or a bracket is left open, or if the
/// text has a comment or a semicolon, so that it could reach outside the brackets it is put in.
std::optional<std::vector<std::string>> split_list(std::string_view text);

/// What is inside the quotes of a name or a string. Any other expression is returned as it is.
std::string unquote(std::string_view expression);

}  // namespace widen::clickhouse
