// One subquery for each join, around that of the join before. Every column has a name of widen's in them,
// since an alias in ClickHouse hides a column of the same name. A dimension's columns are made Nullable
// before the join, so that a miss gives NULL whatever a reader's `join_use_nulls` is.
#include "connectors/clickhouse/joined_query.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "connectors/clickhouse/syntax.h"
#include "connectors/clickhouse/translation.h"
#include "connectors/clickhouse/types.h"
#include "plan/joined_view.h"

namespace widen::clickhouse {
namespace {

std::string joined_name(size_t column) { return fmt::format("_widen_c{}", column); }
/// Of the dimension's row that was chosen, before ON is tested on it.
std::string chosen_name(size_t column) { return fmt::format("_widen_d{}", column); }

class QueryWriter {
 public:
  QueryWriter(const TargetTable& target, const std::vector<std::string>& tables)
      : target_(target), view_(*target.view), tables_(tables) {}

  std::string write() const {
    std::vector<std::string> facts;
    for (const size_t column : columns_of(0))
      facts.push_back(fmt::format("{} AS {}", stored_name(column), joined_name(column)));
    std::string rows = fmt::format("SELECT {} FROM {} FINAL", absl::StrJoin(facts, ", "), tables_[0]);
    for (size_t part = 1; part < tables_.size(); ++part) rows = joined(rows, part);

    const Translation sql(target_, joined_name);
    std::vector<std::string> output;
    for (size_t c = 0; c < view_.output.size(); ++c)
      output.push_back(shown(sql, *view_.values[c], view_.output[c]));
    std::vector<std::string> filters;
    for (const expr::ExprPtr& filter : view_.filters) filters.push_back(sql.of(*filter));
    return fmt::format("SELECT {} FROM ({}){}", absl::StrJoin(output, ", "), rows, where(filters));
  }

 private:
  static std::string where(const std::vector<std::string>& filters) {
    return filters.empty() ? "" : " WHERE " + absl::StrJoin(filters, " AND ");
  }

  std::vector<size_t> columns_of(size_t part) const {
    std::vector<size_t> columns;
    for (size_t c = 0; c < view_.columns.size(); ++c) {
      if (view_.columns[c].part == part) columns.push_back(c);
    }
    return columns;
  }

  std::string stored_name(size_t column) const { return quote_name(view_.columns[column].field.name); }

  /// A fact's column stays bare, so that a filter on it can use the table's index.
  std::string shown(const Translation& sql, const expr::Expr& value, const Field& field) const {
    if (field.name.starts_with("_widen_")) {
      throw UsageError(target_.place, fmt::format("{} cannot name a column", excerpt(field.name)),
                       "Give a name that does not start with _widen_.");
    }
    const std::string type = type_for(field.type, target_.zone);
    const bool is_bare = value.kind == expr::Expr::Kind::Column && view_.columns[value.column].part == 0 &&
                         type_for(value.type, target_.zone) == type;
    const std::string text = is_bare
                                 ? joined_name(value.column)
                                 : fmt::format("CAST({}({}), {})", field.type.nullable ? "" : "assumeNotNull",
                                               sql.of(value), quote_text(type));
    return fmt::format("{} AS {}", text, quote_name(field.name));
  }

  std::string joined(const std::string& facts, size_t part) const {
    const JoinedView::Join& join = view_.joins[part - 1];
    const Translation sql(target_, [&](size_t column) {
      return view_.columns[column].part == part ? chosen_name(column) : joined_name(column);
    });
    std::vector<std::string> offered;
    std::vector<std::string> on;
    for (const JoinedView::Key& key : join.keys) {
      const Translation own(target_, [&](size_t column) { return stored_name(column); });
      const std::string value = own.of(*expr::column(key.column, view_.columns[key.column].field.type));
      offered.push_back(fmt::format("{} AS _widen_k{}", value, on.size()));
      on.push_back(fmt::format("{} = _widen_k{}", sql.of(*key.fact), on.size()));
    }
    if (join.time) {
      offered.emplace_back("assumeNotNull(_widen_start) AS _widen_since");
      on.push_back(fmt::format("assumeNotNull({}) >= _widen_since", sql.of(*join.time)));
    }

    const std::string condition = join.condition ? sql.of(*join.condition) : "";
    const bool blanks = join.left_outer && join.condition;
    std::string taken = "facts.*";
    for (const size_t column : columns_of(part)) {
      const std::string name = chosen_name(column);
      offered.push_back(fmt::format("toNullable({}) AS {}", stored_name(column), name));
      absl::StrAppend(&taken, ", ", blanks ? fmt::format("if(_widen_matches, {}, NULL)", name) : name, " AS ",
                      joined_name(column));
    }
    std::vector<std::string> filters;
    if (join.failed) filters.push_back(fmt::format("NOT ifNull({}, false)", chosen_name(*join.failed)));
    if (join.condition && !blanks) filters.push_back(condition);
    return fmt::format("{}SELECT {} FROM ({}) AS facts {} {} JOIN (SELECT {} FROM {}) AS dimension ON {}{}",
                       blanks ? fmt::format("WITH {} AS _widen_matches ", condition) : "", taken, facts,
                       join.time ? "ASOF" : "ALL", join.left_outer ? "LEFT" : "INNER",
                       absl::StrJoin(offered, ", "), dimension(join, tables_[part] + " FINAL"),
                       absl::StrJoin(on, " AND "), where(filters));
  }

  /// For a join by time, each row has a `_widen_start`, and is the one to choose until the next one's.
  std::string dimension(const JoinedView::Join& join, const std::string& table) const {
    if (!join.time) return table;
    std::vector<std::string> keys;
    for (const JoinedView::Key& key : join.keys) keys.push_back(stored_name(key.column));
    const std::string from = stored_name(join.from);
    if (join.to) return disjoint_ranges(table, absl::StrJoin(keys, ", "), from, stored_name(*join.to));
    const std::string start =
        join.first_version_extends
            ? fmt::format("if({0} = min({0}) OVER (PARTITION BY {1}), toInt64({2}), {0})", from,
                          absl::StrJoin(keys, ", "), INT64_MIN)
            : from;
    return fmt::format("(SELECT *, {} AS _widen_start FROM {})", start, table);
  }

  /// Where a range ends and none starts, an earlier one that overlaps it starts anew. Few ends are like that.
  static std::string disjoint_ranges(const std::string& table, const std::string& keys,
                                     const std::string& from, const std::string& to) {
    const std::string ends = fmt::format(
        "SELECT DISTINCT tuple({1}) AS _widen_key, {3} + 1 AS _widen_start FROM {0} "
        "WHERE {3} < {4} AND ({1}, {3} + 1) NOT IN (SELECT {1}, {2} FROM {0})",
        table, keys, from, to, INT64_MAX);
    return fmt::format(
        "(SELECT * FROM (SELECT *, {2} AS _widen_start FROM {0} UNION ALL "
        "SELECT ranges.*, _widen_start FROM (SELECT * FROM {0}) AS ranges ALL INNER JOIN ({4}) AS ends "
        "ON tuple({1}) = _widen_key WHERE _widen_start BETWEEN {2} AND {3}) "
        "ORDER BY {2} DESC, {3} DESC LIMIT 1 BY {1}, _widen_start)",
        table, keys, from, to, ends);
  }

  const TargetTable& target_;
  const JoinedView& view_;
  const std::vector<std::string>& tables_;
};

}  // namespace

std::string joined_query(const TargetTable& target, const std::vector<std::string>& tables) {
  return QueryWriter(target, tables).write();
}

}  // namespace widen::clickhouse
