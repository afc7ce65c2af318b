#include "connectors/mysql/source/pattern.h"

#include <re2/re2.h>

namespace widen::mysql {

struct TablePattern::Expressions {
  explicit Expressions(const TableName& name, const std::string& left_out = "")
      : database(name.database, RE2::Quiet), table(name.table, RE2::Quiet), excluded(left_out, RE2::Quiet) {}

  RE2 database;
  RE2 table;
  RE2 excluded;
};

TablePattern::TablePattern(const ExternalTable& table, const Settings& settings)
    : name_{settings.database, settings.table} {
  if (table.in_catalog || (name_.database + name_.table).find_first_of("\\.[]()|*+?{}^") == std::string::npos)
    return;
  expressions_ = std::make_shared<const Expressions>(name_);
  const bool in_database = !expressions_->database.ok();
  if (in_database || !expressions_->table.ok()) {
    throw UsageError(
        table.options.place(in_database ? "database-name" : "table-name"),
        "wrong regular expression: " + (in_database ? expressions_->database : expressions_->table).error());
  }
}

TablePattern TablePattern::of_copied(const ExternalTable& table, const std::string& database) {
  const auto& [included, excluded] = table.copied_tables.value();
  TablePattern pattern;
  pattern.expressions_ =
      std::make_shared<const Expressions>(TableName{RE2::QuoteMeta(database), included}, excluded);
  return pattern;
}

bool TablePattern::matches(const TableName& name) const {
  if (is_exact()) return name == name_;
  return !name.table.empty() && RE2::FullMatch(name.database, expressions_->database) &&
         RE2::FullMatch(name.table, expressions_->table) &&
         !RE2::FullMatch(name.table, expressions_->excluded) && !belongs_to_migration(name);
}

bool belongs_to_migration(const TableName& name) {
  static const RE2 names("_.+_(gho|ghc|del|new|old)");
  return RE2::FullMatch(name.table, names);
}

std::optional<TableName> replaced_by(const TableName& shadow) {
  // pt-online-schema-change adds underscores until the name is free.
  static const RE2 names("_+(.+)_(?:gho|new)");
  TableName replaced{shadow.database};
  return RE2::FullMatch(shadow.table, names, &replaced.table) ? std::optional(replaced) : std::nullopt;
}

}  // namespace widen::mysql
