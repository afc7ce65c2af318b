#include "connectors/clickhouse/alteration.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "connectors/clickhouse/definition.h"
#include "connectors/clickhouse/syntax.h"
#include "data/log.h"

namespace widen::clickhouse {
namespace {

/// From a stored column's name to its new one.
using Renames = std::map<std::string, std::string>;

/// One ALTER cannot give a column a name that another one frees, so it waits under this prefix.
constexpr std::string_view kOnItsWay = "_widen_to_";

/// What must happen to one table.
class Alteration {
 public:
  Alteration(const Site& site, const StoredTable& table, const std::string& change)
      : site_(site), target_(site.target), table_(table), mark_(read_mark(table.comment).value_or(Mark())) {
    is_new_change_ = !target_.earlier_names.empty() && mark_.last_change != change;
    if (is_new_change_) {
      mark_.last_change = change;
      find_renames();
    }
    for (const StoredColumn& column : table.columns) {
      if (column.name.starts_with(kOnItsWay)) renames_[column.name] = column.name.substr(kOnItsWay.size());
    }
  }

  bool is_new_change() const { return is_new_change_; }
  const Renames& renames() const { return renames_; }
  void cancel_rename(const std::string& name) { renames_.erase(name); }

  std::string new_name(const StoredColumn& column) const {
    return renames_.contains(column.name) ? renames_.at(column.name) : column.name;
  }

  /// The stored column that holds a field's values, if one does.
  const StoredColumn* source_of(const Field& field) const {
    const auto found = std::ranges::find(table_.columns, field.name,
                                         [&](const StoredColumn& column) { return new_name(column); });
    return found == table_.columns.end() ? nullptr : &*found;
  }

  /// The first statement also records the change, so that a repeat does not rename twice.
  std::vector<std::string> renaming_statements() const {
    std::vector<std::string> first;
    std::vector<std::string> second;
    const auto rename = [](const std::string& from, const std::string& to) {
      return fmt::format("RENAME COLUMN {} TO {}", quote_name(from), quote_name(to));
    };
    for (const auto& [from, to] : renames_) {
      const std::string next = table_.find(to) != nullptr ? std::string(kOnItsWay) + to : to;
      first.push_back(rename(from, next));
      if (next != to) second.push_back(rename(next, to));
    }
    if (is_new_change_) first.push_back("MODIFY COMMENT " + quote_text(with_mark(table_.comment, mark_)));
    std::vector<std::string> statements;
    for (const auto& actions : {first, second}) {
      if (!actions.empty()) statements.push_back(statement(actions));
    }
    return statements;
  }

  std::vector<std::string> statements(const std::vector<std::string>& actions) const {
    std::vector<std::string> all = renaming_statements();
    if (!actions.empty()) all.push_back(statement(actions));
    return all;
  }

  /// Returns whether there was anything to do.
  bool run_in_place(const std::vector<std::string>& actions) const {
    const std::vector<std::string> all = statements(actions);
    for (const std::string& one : all) site_.change(table_.name, one);
    return !all.empty();
  }

  /// `columns` are the target's, with their types to be. It takes the table's name in one step.
  void copy(std::vector<StoredColumn> columns, const Writer& writer) {
    check_shape(site_);
    std::vector<std::string> values;
    for (size_t c = 0; c < columns.size(); ++c)
      values.push_back(converted(source_of(target_.columns[c]), columns[c].type));
    for (const StoredColumn& column : table_.columns) {
      if (is_in_target(new_name(column)) || column.is_computed || column.name == table_.version_column ||
          column.name == table_.deleted_column)
        continue;
      columns.push_back({new_name(column), column.type});
      values.push_back(quote_name(column.name));
    }
    mark_.least_version = writer.confirmed_version;  // the last step may have left only delete markers
    log::info("copying {}, since ClickHouse cannot make this change of its columns in place", target_.name);
    site_.change(table_.name,
                 fmt::format("CREATE OR REPLACE TABLE {0} {1} AS SELECT {2}, {3}, 0 FROM {0} FINAL",
                             site_.sql_name(table_.name), table_definition(site_, columns, mark_),
                             absl::StrJoin(values, ", "), quote_name(table_.version_column)));
  }

  bool is_in_target(const std::string& name) const {
    return std::ranges::count(target_.columns, name, &Field::name) != 0;
  }

 private:
  void find_renames() {
    for (size_t c = 0; c < target_.columns.size(); ++c) {
      const std::string& earlier = target_.earlier_names[c];
      const std::string& name = target_.columns[c].name;
      // If the earlier name is gone, the user has renamed the column already.
      if (earlier == name || (!earlier.empty() && table_.find(earlier) == nullptr)) continue;
      if (!earlier.empty()) renames_[earlier] = name;
      if (table_.find(name) != nullptr && std::ranges::count(target_.earlier_names, name) == 0)
        renames_[name] = leftover_name(name);
    }
  }

  std::string leftover_name(const std::string& name) const {
    for (int number = 1;; ++number) {
      std::string unused = fmt::format("_widen_old{}_{}", number, name);
      if (table_.find(unused) == nullptr) return unused;
    }
  }

  /// The runtime writes the rows again whose values a change of type may have changed.
  static std::string converted(const StoredColumn* from, const std::string& type) {
    if (from == nullptr) return fmt::format("defaultValueOfTypeName({})", quote_text(type));
    if (from->type == type) return quote_name(from->name);
    return fmt::format("accurateCastOrDefault({}, {})", quote_name(from->name), quote_text(type));
  }

  std::string statement(const std::vector<std::string>& actions) const {
    return fmt::format("ALTER TABLE {} {}", site_.sql_name(table_.name), absl::StrJoin(actions, ", "));
  }

  const Site& site_;
  const TargetTable& target_;
  const StoredTable& table_;
  Mark mark_;
  bool is_new_change_ = false;
  Renames renames_;
};

std::string add_column(const StoredColumn& column) {
  return fmt::format("ADD COLUMN IF NOT EXISTS {} {}", quote_name(column.name), column.type);
}

/// The type that a stored column needs for `wanted`. Nothing if neither type holds the other's values.
std::optional<std::string> widened(const StoredColumn& column, const std::string& wanted,
                                   const Calendar& calendar) {
  const auto has = parse_type(column.type, calendar);
  const auto needs = parse_type(wanted, calendar);
  if (column.type == wanted) return wanted;
  if (!has || !needs) return std::nullopt;
  if (contains(*has, *needs))
    return needs->nullable && !has->nullable ? fmt::format("Nullable({})", has->wire_name) : column.type;
  if (contains(*needs, *has))
    return has->nullable && !needs->nullable ? fmt::format("Nullable({})", wanted) : wanted;
  return std::nullopt;
}

}  // namespace

std::string change_id(const TargetTable& target, const Writer& writer) {
  std::string text = std::to_string(writer.confirmed_version);
  for (size_t c = 0; c < target.earlier_names.size(); ++c)
    absl::StrAppend(&text, quote_name(target.earlier_names[c]), quote_name(target.columns[c].name),
                    target.columns[c].type.name());
  return digest(text);
}

bool alter_own_table(const Site& site, const StoredTable& table, const Writer& writer,
                     const std::string& change, const Calendar& calendar) {
  const TargetTable& target = site.target;
  // Otherwise a column that is missing or of another kind is damage, and rows would have to be mended.
  const bool may_reshape = !target.earlier_names.empty() || writer.takes_over;
  Alteration alteration(site, table, change);
  std::vector<StoredColumn> columns = new_columns(target);
  std::vector<std::string> actions;
  bool must_copy = false;
  for (size_t c = 0; c < columns.size(); ++c) {
    const StoredColumn* stored = alteration.source_of(target.columns[c]);
    const auto type = stored != nullptr ? widened(*stored, columns[c].type, calendar) : std::nullopt;
    if (!type && !may_reshape) {
      throw NotOurs(
          fmt::format("cannot write {}: its column {} was dropped or given another type.\n"
                      "  Mend it with `widen verify --repair` or `widen rebuild`.",
                      target.name, excerpt(columns[c].name)));
    }
    columns[c].type = type.value_or(columns[c].type);
    if (stored == nullptr) {
      actions.push_back(add_column(columns[c]));
    } else if (columns[c].type != stored->type) {
      actions.push_back(fmt::format("MODIFY COLUMN {} {}", quote_name(columns[c].name), columns[c].type));
      must_copy = must_copy || !type || stored->places_rows;
    }
  }
  const auto cannot_stay = [&](const StoredColumn& column) {
    return column.places_rows &&
           (alteration.new_name(column) != column.name || !alteration.is_in_target(column.name));
  };
  const auto is_unsorted = [&](size_t c) {
    return std::ranges::count(table.sorting_key, columns[c].name) == 0;
  };
  must_copy = must_copy || (may_reshape && (std::ranges::any_of(table.columns, cannot_stay) ||
                                            std::ranges::any_of(target.key, is_unsorted)));
  if (!must_copy) return alteration.run_in_place(actions);
  alteration.copy(std::move(columns), writer);
  return true;
}

bool alter_users_table(const Site& site, const StoredTable& table, const std::string& change) {
  const TargetTable& target = site.target;
  if (target.earlier_names.empty()) return false;
  Alteration alteration(site, table, change);
  const std::vector<StoredColumn> columns = new_columns(target);
  std::vector<std::string> actions;
  for (size_t c = 0; c < columns.size(); ++c) {
    if (!target.earlier_names[c].empty()) continue;
    const std::string& name = columns[c].name;
    // The user may have added it already. That does if it is empty, or if every row is written again.
    const auto is_empty = [&] {
      return site.client
          .query(fmt::format("SELECT 1 FROM {} WHERE {} IS NOT NULL LIMIT 1", site.sql_name(table.name),
                             quote_name(name)))
          .empty();
    };
    if (alteration.renames().contains(name) && std::ranges::count(target.earlier_names, name) == 0 &&
        (!target.columns[c].type.nullable || is_empty()))
      alteration.cancel_rename(name);
    if (alteration.source_of(target.columns[c]) == nullptr) actions.push_back(add_column(columns[c]));
  }
  if (table.shards && !(actions.empty() && alteration.renames().empty())) {
    throw RunError(fmt::format(
        "cannot write {}: its columns must change, and widen does not alter the tables of shards.\n"
        "  Make this change to it and to {} on every shard, and start again; no row is lost:\n  {};",
        target.name, excerpt(table.shards->table), absl::StrJoin(alteration.statements(actions), ";\n  ")));
  }
  if (alteration.renames().empty()) return alteration.run_in_place(actions);
  const bool renames_key = std::ranges::any_of(table.columns, [&](const StoredColumn& column) {
    return column.places_rows && alteration.renames().contains(column.name);
  });
  throw RunError(fmt::format(
      "cannot write {}: columns must be renamed, and widen does not do that to your own table.\n  {}",
      target.name,
      renames_key ? "ClickHouse cannot rename one that places rows, so keep its earlier name with AS."
                  : fmt::format("Run this, and start again; no row is lost:\n  {};",
                                absl::StrJoin(alteration.renaming_statements(), ";\n  "))));
}

}  // namespace widen::clickhouse
