#include "sql/parser.h"

#include <algorithm>

#include "sql/grammar.h"

namespace widen::sql {
namespace {

constexpr std::string_view kFunctionCause = "user-defined functions are not supported";
constexpr std::string_view kFunctionFix = "Write the function's logic with the built-in ones, in a view.";
constexpr std::string_view kChangeFix =
    "Change the row at its source: the pipeline carries the change to the target.";

constexpr Refusal kStatementRefusals[] = {
    {"CREATE FUNCTION", kFunctionCause, kFunctionFix},
    {"CREATE TEMPORARY FUNCTION", kFunctionCause, kFunctionFix},
    {"CREATE TEMPORARY SYSTEM FUNCTION", kFunctionCause, kFunctionFix},
    {"CREATE OR", "CREATE OR REPLACE is not supported",
     "Write CREATE: the file declares the whole pipeline at each start."},
    {"CREATE MATERIALIZED", "materialized tables are not supported",
     "Write CREATE TABLE ... AS SELECT, which is kept up to date."},
    {"INSERT OVERWRITE", "INSERT OVERWRITE is not supported",
     "Write INSERT INTO: a keyed target always equals its query."},
    {"ALTER", "ALTER is not supported", "Change the CREATE statement itself."},
    {"UPDATE", "UPDATE is not supported", kChangeFix},
    {"DELETE", "DELETE is not supported", kChangeFix},
    {"TRUNCATE", "TRUNCATE is not supported", kChangeFix},
    {"ADD JAR", "ADD JAR is not supported", "Remove it: connectors and formats are built in."},
    {"LOAD MODULE", "modules are not supported", "Remove it: all functions are built in."},
    {"RESET", "RESET is not supported", "Remove the SET instead: a setting holds for the whole file."},
    {"EXPLAIN", "EXPLAIN is not supported", "Remove it, and run `widen check` on the file to see the plan."},
    {"SHOW", "SHOW is not supported", "Remove it, and run `widen check` on the file to see its tables."},
    {"DESCRIBE", "DESCRIBE is not supported",
     "Remove it, and run `widen check` on the file to see its tables."},
};

Insert insert(Cursor& in) {
  in.refuse(kStatementRefusals);
  in.expect("INSERT INTO");
  Insert result{.table = table_name(in, "the target's name")};
  if (in.at("PARTITION")) in.fail("PARTITION is not supported", "Select the partition's values as columns.");
  if (in.at("(") && !at_query(in)) result.columns = in.column_list();
  result.query = query(in);
  return result;
}

CreateCatalog create_catalog(Cursor& in) {
  in.accept("IF NOT EXISTS");
  const Name name = in.name("the catalog's name");
  if (in.accept("COMMENT")) in.string("the comment");
  in.expect("WITH");
  return {name, option_list(in, name.place)};
}

Name table_pattern(Cursor& in) {
  const Place place = in.place();
  return {in.string("a regular expression for the tables' names"), place};
}

CopyDatabase copy_database(Cursor& in) {
  in.accept("IF NOT EXISTS");
  CopyDatabase result{.name = in.path("the catalog to write to")};
  if (in.accept("COMMENT")) in.string("the comment");
  if (in.accept("WITH")) result.options = option_list(in, result.name[0].place);
  if (!in.accept("AS DATABASE")) {
    in.fail("expected AS DATABASE",
            "To name an existing database, write CREATE CATALOG. To copy one, write CREATE DATABASE dw AS "
            "DATABASE shop INCLUDING ALL TABLES.");
  }
  result.source = in.path("the catalog to read");
  result.included = {".*", in.place()};
  if (in.accept("INCLUDING") && !in.accept("ALL TABLES")) {
    if (!in.accept("TABLE")) in.fail_expected("ALL TABLES or TABLE");
    result.included = table_pattern(in);
  }
  if (in.accept("EXCLUDING TABLE")) result.excluded = table_pattern(in);
  return result;
}

CreateView create_view(Cursor& in) {
  CreateView result{.if_not_exists = in.accept("IF NOT EXISTS")};
  result.view.name = table_name(in, "the view's name");
  if (in.at("(")) result.view.columns = in.column_list();
  if (in.accept("COMMENT")) in.string("the comment");
  in.expect("AS");
  result.view.query = query(in);
  return result;
}

/// Also in the older form without quotes, `SET a.b = c`.
Set set(Cursor& in) {
  if (in.at(Token::Kind::String)) return {option(in)};
  Options::Entry entry{.name_place = in.place()};
  if (!in.at_name()) in.fail_expected("a setting's name");
  entry.name = in.text_until("=");
  in.expect("=");
  entry.value_place = in.place();
  entry.value = in.at(Token::Kind::String) ? in.next().text : in.text_until(";");
  return {entry};
}

class Script {
 public:
  explicit Script(Cursor& in) : in_(in) {}

  std::vector<Statement> run() {
    while (!in_.at(Token::Kind::End)) {
      if (in_.accept(";")) continue;
      statement();
      end_statement();
    }
    return std::move(statements_);
  }

 private:
  void end_statement() {
    if (!in_.at(Token::Kind::End) && !in_.accept(";")) in_.fail_expected("';'");
  }

  void statement() {
    in_.refuse(kStatementRefusals);
    if (!in_.accept_any({"BEGIN STATEMENT SET", "EXECUTE STATEMENT SET BEGIN", "STATEMENT SET BEGIN"})
             .empty()) {
      statement_set();
    } else if (in_.accept("EXECUTE") || in_.at("INSERT")) {
      statements_.emplace_back(insert(in_));
    } else if (in_.accept("CREATE")) {
      statements_.push_back(create());
    } else if (in_.accept("SET")) {
      statements_.emplace_back(set(in_));
    } else if (in_.accept("USE CATALOG")) {
      statements_.emplace_back(UseCatalog{in_.name("the catalog's name")});
    } else if (in_.at("DROP")) {
      drop();
    } else if (in_.accept("USE")) {
      const Name database = in_.name("CATALOG");
      if (database.text == "default_database") return;
      throw UsageError(database.place, "a database cannot be chosen with USE",
                       "Set 'database-name' on the catalog, and write USE CATALOG.");
    } else if (at_query(in_)) {
      in_.fail("this query has no target",
               "To see its rows, put CREATE TABLE result WITH ('connector' = 'print') AS before it.");
    } else {
      in_.fail_expected("CREATE, INSERT, SET or USE CATALOG");
    }
  }

  Statement create() {
    if (in_.accept("CATALOG")) return create_catalog(in_);
    if (in_.accept("DATABASE")) return copy_database(in_);
    in_.accept("TEMPORARY");
    if (in_.accept("VIEW")) return create_view(in_);
    if (!in_.accept("TABLE")) in_.fail_expected("TABLE, VIEW or CATALOG");
    return create_table(in_, statements_);
  }

  void statement_set() {
    in_.accept(";");
    while (!in_.accept("END")) {
      if (!in_.at("INSERT")) in_.fail_expected("INSERT or END");
      statements_.emplace_back(insert(in_));
      if (!in_.at("END")) end_statement();
    }
  }

  /// Scripts often begin by dropping what an earlier session declared. Here that is nothing.
  void drop() {
    const Place place = in_.place();
    in_.next();
    in_.accept("TEMPORARY");
    if (!in_.accept_any({"TABLE IF EXISTS", "VIEW IF EXISTS"}).empty()) {
      const Path name = table_name(in_, "a name");
      const bool may_be_in_catalog =
          name.size() > 1 || std::ranges::any_of(statements_, [](const Statement& statement) {
            return std::holds_alternative<UseCatalog>(statement);
          });
      if (!may_be_in_catalog && find_definition(statements_, name) == nullptr) return;
    }
    throw UsageError(place, "DROP is not supported",
                     "Remove it: the file declares the whole pipeline, and drops no data.");
  }

  Cursor& in_;
  std::vector<Statement> statements_;
};

}  // namespace

std::vector<Statement> parse(const std::shared_ptr<const SqlFile>& file) {
  Cursor in({.text = file->text, .origin = {file}});
  return Script(in).run();
}

ExpressionPtr parse_expression(const std::string& text, const Place& place) {
  Cursor in({.text = text, .origin = place, .is_whole_file = false});
  ExpressionPtr result = expression(in);
  if (!in.at(Token::Kind::End)) in.fail_expected("the end of the expression");
  return result;
}

}  // namespace widen::sql
