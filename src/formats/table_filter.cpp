#include "formats/table_filter.h"

#include <re2/re2.h>

namespace widen {
namespace {

std::shared_ptr<const RE2> compile(const std::optional<std::string>& pattern) {
  return pattern ? std::make_shared<const RE2>(*pattern) : nullptr;
}

bool is_pattern(const std::optional<std::string>& text) {
  return text && text->find_first_of("\\[(|*+?{.") != std::string::npos;
}

}  // namespace

TableFilter::TableFilter(const Format& format)
    : databases_(compile(format.database_pattern)),
      tables_(compile(format.table_pattern)),
      has_patterns_(is_pattern(format.database_pattern) || is_pattern(format.table_pattern)) {}

bool TableFilter::includes(std::string_view database, std::string_view table) const {
  if (databases_ && !RE2::FullMatch(database, *databases_)) return false;
  if (tables_ && tables_->pattern() == table) return true;
  return (!tables_ || RE2::FullMatch(table, *tables_)) && !migrated_table(table);
}

std::optional<std::string> migrated_table(std::string_view table) {
  static const RE2 kCopy(R"(_+(.+?)(?:_\d{14})?_(?:gho|ghc|del|new|old))");
  std::string name;
  if (!table.starts_with('_') || !RE2::FullMatch(table, kCopy, &name)) return std::nullopt;
  return name;
}

}  // namespace widen
