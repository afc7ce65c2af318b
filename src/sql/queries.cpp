#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "sql/grammar.h"
#include "sql/parser.h"

namespace widen::sql {
namespace {

constexpr std::string_view kValuesFix =
    "Put the rows in a CSV file, and read it with 'connector' = 'filesystem'.";
constexpr std::string_view kLimitFix = "Remove it, and limit the query that reads the target.";
constexpr std::string_view kUnnestFix =
    "Read single elements with JSON_VALUE, and combine them with UNION ALL.";
constexpr std::string_view kGroupingFix = "Write a GROUP BY for each level, and combine them with UNION ALL.";

constexpr Refusal kTableRefusals[] = {
    {"VALUES", "VALUES is not supported", kValuesFix},
    {"LATERAL", "LATERAL is not supported", "Join a table or a subquery on its key."},
    {"UNNEST (", "UNNEST is not supported", kUnnestFix},
    {"SESSION (", "SESSION windows are not supported", "Use TUMBLE, HOP or CUMULATE."},
};
constexpr Refusal kJoinRefusals[] = {
    {"CROSS JOIN UNNEST", "UNNEST is not supported", kUnnestFix},
    {", UNNEST", "UNNEST is not supported", kUnnestFix},
    {", LATERAL", "LATERAL is not supported", "Join a table or a subquery on its key."},
    {"RIGHT", "RIGHT JOIN is not supported", "Swap the two tables, and write LEFT JOIN."},
    {"FULL", "FULL JOIN is not supported",
     "Write a LEFT JOIN each way, keep only the misses of the second, and combine them with UNION ALL."},
    {"CROSS", "CROSS JOIN is not supported: each row may match only one row",
     "Write JOIN ... ON with the key of the table on the right."},
    {",", "tables cannot be joined with a comma",
     "Write JOIN ... ON, and move the condition there from WHERE."},
    {"NATURAL", "NATURAL JOIN is not supported", "Name the columns: JOIN ... USING (...)."},
    {"MATCH_RECOGNIZE", "MATCH_RECOGNIZE is not supported",
     "Match patterns in a program that reads the target."},
    {"TABLESAMPLE", "TABLESAMPLE is not supported", "Filter on the key, as in WHERE MOD(id, 100) = 0."},
};
constexpr Refusal kGroupingRefusals[] = {
    {"GROUPING SETS", "GROUPING SETS is not supported", kGroupingFix},
    {"ROLLUP (", "ROLLUP is not supported", kGroupingFix},
    {"CUBE (", "CUBE is not supported", kGroupingFix},
};
constexpr Refusal kTailRefusals[] = {
    {"ORDER BY", "ORDER BY is not supported: a table has no order",
     "Remove it, and sort in the query that reads the target."},
    {"LIMIT", "LIMIT is not supported", kLimitFix},
    {"OFFSET", "OFFSET is not supported", kLimitFix},
    {"FETCH", "FETCH is not supported", kLimitFix},
    {"UNION", "UNION without ALL is not supported", "Write SELECT DISTINCT * FROM (... UNION ALL ...)."},
    {"INTERSECT", "INTERSECT is not supported",
     "Join the two queries, each with SELECT DISTINCT, on all their columns."},
    {"EXCEPT", "EXCEPT is not supported",
     "LEFT JOIN the second query, with SELECT DISTINCT, and keep the rows where it IS NULL."},
    {"WINDOW", "named windows are not supported", "Write OVER (PARTITION BY ... ORDER BY ...)."},
    {"QUALIFY", "QUALIFY is not supported",
     "Select ROW_NUMBER() ... AS n in a subquery, and filter it with WHERE n = 1."},
};

std::optional<Name> alias(Cursor& in) {
  if (in.accept("AS")) {
    if (in.at(Token::Kind::String)) in.fail("an alias cannot be a string", "Write it in backticks.");
    if (in.at("FROM")) in.fail_expected("an alias");
    return in.name("an alias");
  }
  if (in.at_name() && !in.at_reserved()) return in.name("an alias");
  return std::nullopt;
}

void name_or_subquery(Cursor& in, TableReference& table) {
  in.refuse(kTableRefusals);
  if (in.accept("(")) {
    if (!at_query(in))
      in.fail("only a query can stand in parentheses here", "Write (SELECT ...), or remove them.");
    table.subquery = query(in);
    in.expect(")");
  } else {
    if (in.at("WHERE") || in.at("ON") || in.at("SELECT")) in.fail_expected("a table");
    table.name = table_name(in, "a table");
  }
}

/// One argument of a window function, which goes to the place that `parameters` gives it.
void window_argument(Cursor& in, size_t position, const std::vector<std::string>& parameters,
                     TableReference& table, WindowFunction& window) {
  if (in.at("=>", 1)) {
    position = std::ranges::find(parameters, absl::AsciiStrToUpper(in.peek().text)) - parameters.begin();
    if (position == parameters.size()) {
      in.fail(fmt::format("{} has no argument {}", window.function.text, excerpt(in.peek().text)),
              suggest(in.keyword(), parameters));
    }
    in.next();
    in.next();
  }
  if (position == 0) {
    in.accept("TABLE");
    name_or_subquery(in, table);
  } else if (position == 1) {
    in.expect("DESCRIPTOR (");
    window.time_column = in.path("the time column").back();
    in.expect(")");
  } else if (position < parameters.size()) {
    window.intervals[position - 2] = expression(in);
  } else {
    in.fail(fmt::format("{} takes at most {} arguments", window.function.text, parameters.size()),
            "Remove this one.");
  }
}

void window_function(Cursor& in, TableReference& table) {
  WindowFunction window{.function = {in.keyword(), in.place()}};
  const std::string& name = window.function.text;
  std::vector<std::string> parameters{"DATA", "TIMECOL", "SIZE", "OFFSET"};
  if (name != "TUMBLE") parameters.insert(parameters.begin() + 2, name == "HOP" ? "SLIDE" : "STEP");
  window.intervals.resize(parameters.size() - 2);
  in.next();
  in.expect("(");
  size_t position = 0;
  do {
    window_argument(in, position++, parameters, table, window);
  } while (in.accept(","));
  if (!window.intervals.back()) window.intervals.pop_back();
  if ((table.name.empty() && !table.subquery) || window.time_column.text.empty() ||
      std::ranges::count(window.intervals, nullptr) > 0) {
    const char* intervals = name == "TUMBLE" ? "size" : name == "HOP" ? "slide, size" : "step, size";
    in.fail(fmt::format("an argument of {} is missing", name),
            fmt::format("Write {}(TABLE t, DESCRIPTOR(time_column), {}).", name, intervals));
  }
  in.expect(")");
  table.window = std::move(window);
}

void system_time(Cursor& in, TableReference& table) {
  if (!in.accept("FOR SYSTEM_TIME")) return;
  table.all_versions = in.accept("ALL");
  if (table.all_versions) return;
  if (!in.accept("AS OF")) in.fail_expected("AS OF or ALL");
  table.as_of = expression(in);
}

TableReference table_reference(Cursor& in) {
  TableReference table{.place = in.place()};
  const bool is_wrapped = in.accept("TABLE (");
  if (in.at("TUMBLE (") || in.at("HOP (") || in.at("CUMULATE (")) {
    window_function(in, table);
  } else {
    name_or_subquery(in, table);
    if (is_wrapped || (!table.subquery && in.at("("))) {
      throw UsageError(table.place, "this table function is not supported", "Use TUMBLE, HOP or CUMULATE.");
    }
  }
  if (is_wrapped) in.expect(")");
  system_time(in, table);
  table.alias = alias(in);
  if (in.at("FOR SYSTEM_TIME"))
    in.fail("FOR SYSTEM_TIME stands before the alias", "Write table FOR SYSTEM_TIME AS OF time AS alias.");
  if (table.alias && in.at("("))
    in.fail("an alias cannot rename columns", "Rename them with AS in a subquery.");
  return table;
}

std::optional<Join> join(Cursor& in) {
  in.refuse(kJoinRefusals);
  const std::string_view kind = in.accept_any({"JOIN", "INNER JOIN", "LEFT JOIN", "LEFT OUTER JOIN"});
  if (kind.empty()) return std::nullopt;
  Join result{.left_outer = kind.starts_with("LEFT"), .table = table_reference(in)};
  if (in.accept("USING")) {
    result.using_columns = in.column_list();
  } else {
    if (!in.accept("ON")) in.fail_expected("ON or USING");
    result.condition = expression(in);
  }
  return result;
}

SelectItem select_item(Cursor& in) {
  SelectItem item{.place = in.place()};
  size_t ahead = 0;
  while (in.at_name(ahead) && in.at(".", ahead + 1)) ahead += 2;
  if (in.at("*", ahead)) {
    if (ahead > 0) item.star_of = in.path("a table");
    in.expect(ahead > 0 ? ". *" : "*");
  } else {
    item.value = expression(in);
    item.alias = alias(in);
  }
  return item;
}

/// Whether "(a, b)" is next, which groups like "a, b".
bool at_grouping_list(const Cursor& in) {
  if (!in.at("(")) return false;
  size_t depth = 1;
  for (size_t ahead = 1; depth > 0 && !in.at(Token::Kind::End, ahead); ++ahead) {
    if (depth == 1 && in.at(",", ahead)) return true;
    depth += size_t{in.at("(", ahead)} - size_t{in.at(")", ahead)};
  }
  return false;
}

std::vector<ExpressionPtr> group_by(Cursor& in) {
  std::vector<ExpressionPtr> keys;
  do {
    in.refuse(kGroupingRefusals);
    if (at_grouping_list(in)) {
      in.expect("(");
      std::ranges::move(in.list(expression), std::back_inserter(keys));
      in.expect(")");
    } else {
      keys.push_back(expression(in));
    }
  } while (in.accept(","));
  return keys;
}

Select select(Cursor& in) {
  Select result{.place = in.place()};
  in.refuse(kTableRefusals);
  in.expect("SELECT");
  result.distinct = in.accept_any({"DISTINCT", "ALL"}) == "DISTINCT";
  result.items = in.list(select_item);
  if (in.at(";") || in.at(")") || in.at("UNION") || in.at(Token::Kind::End)) {
    in.fail("a SELECT needs FROM", std::string(kValuesFix));
  }
  if (!in.accept("FROM")) in.fail_expected("',' or FROM");
  result.from = table_reference(in);
  while (std::optional<Join> next = join(in)) {
    if (result.joins.size() == kMaxNesting) fail_too_deep(next->table.place);
    result.joins.push_back(std::move(*next));
  }
  if (in.accept("WHERE")) result.where = expression(in);
  if (in.accept("GROUP BY")) result.group_by = group_by(in);
  if (in.accept("HAVING")) result.having = expression(in);
  return result;
}

void add_selects(Cursor& in, std::vector<Select>& selects) {
  const Place place = in.place();
  if (!in.accept("(")) {
    selects.push_back(select(in));
    return;
  }
  const QueryPtr inner = query(in);
  in.expect(")");
  if (inner->with.empty()) {
    selects.insert(selects.end(), inner->selects.begin(), inner->selects.end());
  } else {
    selects.push_back(
        {.place = place, .items = {{.place = place}}, .from = {.place = place, .subquery = inner}});
  }
}

NamedQuery with_entry(Cursor& in) {
  NamedQuery entry{.name = {in.name("a name for the query")}};
  if (in.at("(")) entry.columns = in.column_list();
  in.expect("AS");
  in.expect("(");
  entry.query = query(in);
  in.expect(")");
  return entry;
}

}  // namespace

bool at_query(const Cursor& in, size_t ahead) {
  while (in.at("(", ahead)) ++ahead;
  return in.at("SELECT", ahead) || in.at("WITH", ahead) || in.at("VALUES", ahead);
}

QueryPtr query(Cursor& in) {
  const Cursor::Nested nested(in);
  Query result{.place = in.place()};
  if (in.at("WITH RECURSIVE"))
    in.fail("recursive queries are not supported", "Join the table once for each level.");
  if (in.accept("WITH")) result.with = in.list(with_entry);
  do {
    add_selects(in, result.selects);
  } while (in.accept("UNION ALL"));
  in.refuse(kTailRefusals);
  return std::make_shared<const Query>(std::move(result));
}

}  // namespace widen::sql
