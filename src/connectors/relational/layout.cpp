#include "connectors/relational/layout.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/relational/database.h"

namespace widen::relational {
namespace {

std::vector<StoredColumn> match_columns(const TargetTable& target, const StoredTable& stored) {
  std::vector<StoredColumn> columns;
  for (const Field& field : target.columns) {
    if (target.hidden_key && !stored.made_by_widen && &field == &target.columns.back()) break;
    const StoredColumn* column = find_column(stored.columns, field.name);
    if (column == nullptr || column->generated) {
      refuse_table(target, fmt::format("the table has no column {} to write", excerpt(field.name)),
                   "Add the column to the table, or leave it out of the query.");
    }
    columns.push_back(*column);
  }
  for (const StoredColumn& column : stored.columns) {
    const bool fills_itself = column.constant_default || column.automatic || column.generated;
    if (!fills_itself && find_column(columns, column.name) == nullptr) {
      refuse_table(target, fmt::format("its column {} needs a value, and gets none", excerpt(column.name)),
                   "Give the column a default, or add it to the query.");
    }
  }
  return columns;
}

void require_unique_index(const TargetTable& target, const Layout& layout) {
  std::vector<std::string> key;
  for (const size_t column : layout.key) key.push_back(layout.columns[column].name);
  const auto is_key = [&](const auto& names) { return std::ranges::is_permutation(names, key); };
  if (std::ranges::none_of(layout.table.unique_keys, is_key)) {
    refuse_table(target,
                 fmt::format("no primary key or unique index is exactly ({})", absl::StrJoin(key, ", ")),
                 "Add such an index to the table, or declare the PRIMARY KEY that the table has. If widen "
                 "made the table, `widen rebuild` makes it anew.");
  }
}

void plan_shared_deletes(const Database& database, Layout& layout) {
  std::vector<std::string> assignments;
  for (const size_t number : layout.values) {
    const StoredColumn& column = layout.columns[number];
    if (column.automatic) continue;
    if (!column.constant_default) return;  // no row can be without this writer's part
    assignments.push_back(database.quote_name(column.name) + " = " + *column.constant_default);
  }
  std::vector<std::string> conditions;
  for (const StoredColumn& column : layout.table.columns) {
    if (!column.constant_default || find_column(layout.columns, column.name) != nullptr) continue;
    conditions.push_back(fmt::format("{} {} {}", database.quote_name(column.name),
                                     database.null_safe_equals(), *column.constant_default));
  }
  if (conditions.empty()) return;
  layout.reset = absl::StrJoin(assignments, ", ");
  layout.abandoned = absl::StrJoin(conditions, " AND ");
}

}  // namespace

const StoredColumn* find_column(const std::vector<StoredColumn>& columns, const std::string& name) {
  const auto found = std::ranges::find_if(
      columns, [&](const StoredColumn& column) { return absl::EqualsIgnoreCase(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

bool Layout::writes_whole_rows() const {
  return std::ranges::all_of(table.columns, [&](const StoredColumn& column) {
    return column.generated || find_column(columns, column.name) != nullptr;
  });
}

Layout lay_out(const TargetTable& target, const StoredTable& stored, const Database& database) {
  Layout layout{.table = stored, .columns = match_columns(target, stored)};
  if (layout.columns.size() == target.columns.size()) {
    layout.key = target.key;
    require_unique_index(target, layout);
  }
  for (size_t column = 0; column < layout.columns.size(); ++column) {
    if (std::ranges::count(layout.key, column) == 0) layout.values.push_back(column);
  }
  if (!target.other_columns.empty() && !layout.key.empty()) plan_shared_deletes(database, layout);
  return layout;
}

void refuse_table(const TargetTable& target, const std::string& cause, const std::string& fix) {
  throw UsageError(target.place, fmt::format("cannot write {}: {}", target.name, cause), fix);
}

}  // namespace widen::relational
