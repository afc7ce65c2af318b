#include "connectors/relational/reshape.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/relational/ledger.h"
#include "connectors/relational/names.h"

namespace widen::relational {
namespace {

size_t visible_columns(const TargetTable& target) {
  return target.columns.size() - (target.hidden_key ? 1 : 0);
}

bool is_among(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::any_of(names, [&](const auto& other) { return absl::EqualsIgnoreCase(other, name); });
}

/// Whether the names were changed already. The table cannot tell, since two columns may swap names, and
/// MySQL cannot ALTER inside a transaction. So the ledger notes beforehand what the names were.
bool has_new_names(Database& database, const TargetTable& target, const StoredTable& stored,
                   const Writer& writer) {
  std::string change = fmt::format("{} {}", writer.state_id, writer.confirmed_version);
  for (size_t i = 0; i < target.columns.size(); ++i)
    change +=
        database.quote_name(target.earlier_names[i]) + ' ' + database.quote_name(target.columns[i].name);
  std::string names;
  for (const StoredColumn& column : stored.columns) names += database.quote_name(column.name) + ' ';

  const Writer note{.state_id = std::to_string(fingerprint(change)), .confirmed_version = fingerprint(names)};
  Ledger notes(database, companion_name(target, "columns"));
  if (const auto noted = notes.entry_of(note)) return noted->version != note.confirmed_version;
  notes.forget_all();
  notes.add(note);
  return false;
}

/// For a column that the query lost, when another takes its name.
std::string spare_name(const StoredTable& stored) {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("_widen_dropped_{}", number);
    if (find_column(stored.columns, name) == nullptr) return name;
  }
}

}  // namespace

void reshape(Database& database, const TargetTable& target, const StoredTable& stored, const Writer& writer) {
  std::vector<std::string> earlier = target.earlier_names;
  if (has_new_names(database, target, stored, writer)) {
    for (size_t i = 0; i < earlier.size(); ++i) earlier[i] = target.columns[i].name;
  }
  StoredTable with_spares = stored;
  std::vector<ColumnChange> changes;
  for (size_t i = 0; i < visible_columns(target); ++i) {
    const std::string& name = target.columns[i].name;
    const StoredColumn* namesake = find_column(stored.columns, name);
    if (namesake != nullptr && !is_among(earlier, name)) {
      changes.push_back({.from = *namesake, .name = spare_name(with_spares)});
      with_spares.columns.push_back({.name = changes.back().name});
    }
    const StoredColumn* from = earlier[i].empty() ? nullptr : find_column(stored.columns, earlier[i]);
    if (from == nullptr) {
      changes.push_back({.name = name, .typed_as = i});
    } else if (!database.can_hold(*from, i)) {
      changes.push_back({.from = *from, .name = name, .typed_as = i});
    } else if (from->name != name) {
      changes.push_back({.from = *from, .name = name});
    }
  }
  database.alter(changes);
}

void require_new_columns(const Database& database, const TargetTable& target, const StoredTable& stored) {
  std::vector<ColumnChange> changes;
  for (size_t i = 0; i < visible_columns(target); ++i) {
    const std::string& name = target.columns[i].name;
    if (find_column(stored.columns, name) != nullptr) continue;
    const StoredColumn* from = find_column(stored.columns, target.earlier_names[i]);
    changes.push_back(from != nullptr ? ColumnChange{.from = *from, .name = name}
                                      : ColumnChange{.name = name, .typed_as = i});
  }
  if (changes.empty()) return;
  throw RunError(
      fmt::format("cannot write {}: the query now gives the column {}, and widen does not alter a table that "
                  "others may write.\n  Run this, and then widen again; no row is lost:\n    {};",
                  target.name, excerpt(changes.front().name),
                  absl::StrJoin(database.alter_statements(changes), ";\n    ")));
}

}  // namespace widen::relational
