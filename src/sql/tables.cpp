// CREATE TABLE, and the options that it shares with CREATE CATALOG and SET.
#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "sql/grammar.h"

namespace widen::sql {
namespace {

constexpr Refusal kElementRefusals[] = {
    {"UNIQUE (", "UNIQUE is not supported", "Remove it, or declare it as the PRIMARY KEY."},
    {"FOREIGN KEY", "FOREIGN KEY is not supported", "Remove it: the ON of a join says how tables relate."},
    {"PERIOD FOR", "PERIOD is not supported", "Declare the time of a version with WATERMARK FOR."},
};
constexpr Refusal kColumnRefusals[] = {
    {"DEFAULT", "a column cannot have a default", "Use COALESCE in the query."},
    {"UNIQUE", "UNIQUE is not supported", "Remove it, or declare it as the PRIMARY KEY."},
};
constexpr Refusal kLayoutRefusals[] = {
    {"PARTITIONED BY", "PARTITIONED BY is not supported",
     "Remove it. A ClickHouse target takes the option 'partition-by'."},
    {"DISTRIBUTED", "DISTRIBUTED is not supported", "Remove it."},
};

bool is_variable_name(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

/// Replaces each ${NAME}. What a variable holds is not searched again.
std::string expand_environment(std::string value, const Place& place) {
  for (size_t open = value.find("${"); open != std::string::npos; open = value.find("${", open)) {
    const size_t close = value.find_first_of("$}", open + 2);
    const std::string name = value.substr(open + 2, close - open - 2);
    if (close == std::string::npos || value[close] != '}' || !is_variable_name(name)) {
      open += 2;
      continue;
    }
    const char* found = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets variables
    if (found == nullptr) {
      throw UsageError(place, fmt::format("the environment variable {} is not set", name),
                       fmt::format("Set it first: export {}=...", name));
    }
    const std::string_view replacement = found;
    value.replace(open, close - open + 1, replacement);
    open += replacement.size();
  }
  return value;
}

void skip_comment(Cursor& in) {
  if (in.accept("COMMENT")) in.string("the comment");
}

bool accept_primary_key(Cursor& in, const CreateTable& table) {
  if (in.at("CONSTRAINT") && in.at("PRIMARY KEY", 2)) {
    in.next();
    in.next();
  }
  if (in.at("PRIMARY KEY") && !table.primary_key.empty()) {
    in.fail("a table has only one primary key",
            "Name all its columns in one PRIMARY KEY (a, b) NOT ENFORCED.");
  }
  return in.accept("PRIMARY KEY");
}

void column(Cursor& in, CreateTable& table) {
  ColumnDefinition result{.name = in.name("a column's name")};
  if (in.accept("AS")) {
    result.computed = expression(in);
  } else {
    result.type = declared_type(in).type;
    if (in.accept("METADATA")) {
      result.metadata_key = in.accept("FROM") ? in.string("the metadata's key") : result.name.text;
      result.is_virtual = in.accept("VIRTUAL");
    }
  }
  skip_comment(in);
  if (accept_primary_key(in, table)) {
    table.primary_key = {result.name};
    in.accept("NOT ENFORCED");
  }
  in.refuse(kColumnRefusals);
  skip_comment(in);
  table.columns.push_back(std::move(result));
}

void element(Cursor& in, CreateTable& table) {
  in.refuse(kElementRefusals);
  if (accept_primary_key(in, table)) {
    table.primary_key = in.column_list();
    in.accept("NOT ENFORCED");
  } else if (in.at("WATERMARK FOR")) {
    if (table.watermark) in.fail("a table has only one watermark", "Remove one.");
    in.expect("WATERMARK FOR");
    const Name time = in.name("the time column");
    if (in.at("."))
      in.fail("a watermark cannot be on a field of a ROW",
              "Add a computed column for the field, and use that.");
    in.expect("AS");
    table.watermark = {time, expression(in)};
  } else {
    column(in, table);
  }
}

/// Which parts LIKE takes from the other table.
struct Inherited {
  bool constraints = true;
  bool generated = true;
  bool metadata = true;
  bool options = true;
  bool watermarks = true;
};

Inherited like_options(Cursor& in) {
  Inherited parts;
  if (!in.accept("(")) return parts;
  do {
    const std::string_view verb = in.accept_any({"INCLUDING", "EXCLUDING", "OVERWRITING"});
    if (verb.empty()) in.fail_expected("INCLUDING, EXCLUDING or OVERWRITING");
    const std::string_view part = in.accept_any({"ALL", "CONSTRAINTS", "GENERATED", "METADATA", "OPTIONS",
                                                 "WATERMARKS", "PARTITIONS", "DISTRIBUTION"});
    if (part.empty()) in.fail_expected("ALL, CONSTRAINTS, GENERATED, METADATA, OPTIONS or WATERMARKS");
    const auto set = [&](std::string_view name, bool& wanted) {
      if (part == name || part == "ALL") wanted = verb != "EXCLUDING";
    };
    set("CONSTRAINTS", parts.constraints);
    set("GENERATED", parts.generated);
    set("METADATA", parts.metadata);
    set("OPTIONS", parts.options);
    set("WATERMARKS", parts.watermarks);
    in.accept(",");
  } while (!in.accept(")"));
  return parts;
}

/// What `table` declares itself takes the place of what it would inherit.
void inherit(const CreateTable& base, const Inherited& parts, CreateTable& table) {
  std::vector<ColumnDefinition> columns;
  std::ranges::copy_if(base.columns, std::back_inserter(columns), [&](const ColumnDefinition& column) {
    return (parts.generated || !column.computed) && (parts.metadata || !column.metadata_key);
  });
  for (const ColumnDefinition& own : table.columns) {
    const auto same =
        std::ranges::find_if(columns, [&](const auto& other) { return other.name.text == own.name.text; });
    (same == columns.end() ? columns.emplace_back() : *same) = own;
  }
  table.columns = std::move(columns);
  if (parts.constraints && table.primary_key.empty()) table.primary_key = base.primary_key;
  if (parts.watermarks && !table.watermark) table.watermark = base.watermark;
  for (const Options::Entry& entry : base.options.entries()) {
    if (parts.options && !table.options.has(entry.name)) table.options.set(entry);
  }
}

void like(Cursor& in, const std::vector<Statement>& earlier, CreateTable& table) {
  const Path name = table_name(in, "a table");
  const auto* base = std::get_if<CreateTable>(find_definition(earlier, name));
  if (base == nullptr || base->query) {
    throw UsageError(name[0].place, "LIKE needs a table whose columns this file declares",
                     "List the columns, or write CREATE TABLE ... AS SELECT * FROM that table.");
  }
  inherit(*base, like_options(in), table);
}

}  // namespace

Path table_name(Cursor& in, std::string_view what) {
  Path name = in.path(what);
  if (name.size() == 3 && name[0].text == "default_catalog" && name[1].text == "default_database")
    return {name[2]};
  return name.size() == 2 && name[0].text == "default_database" ? Path{name[1]} : name;
}

const Statement* find_definition(const std::vector<Statement>& earlier, const Path& name) {
  for (const Statement& statement : earlier) {
    const auto* table = std::get_if<CreateTable>(&statement);
    const auto* view = std::get_if<CreateView>(&statement);
    const Path* defined = table != nullptr ? &table->name : view != nullptr ? &view->view.name : nullptr;
    if (defined != nullptr && std::ranges::equal(*defined, name, {}, &Name::text, &Name::text))
      return &statement;
  }
  return nullptr;
}

Options::Entry option(Cursor& in) {
  Options::Entry entry{.name_place = in.place()};
  entry.name = in.string("an option's name");
  if (!in.accept("=")) in.fail("expected '=' after the option's name", "Write 'name' = 'value'.");
  entry.value_place = in.place();
  entry.value = expand_environment(in.string("the option's value"), entry.value_place);
  return entry;
}

Options option_list(Cursor& in, const Place& owner) {
  Options options(owner);
  in.expect("(");
  if (in.accept(")")) return options;
  do {
    if (in.at(")")) in.fail("expected another option after the comma", "Remove the last comma.");
    options.set(option(in));
  } while (in.accept(","));
  // What stands here may be the rest of a password with a quote in it, so the message does not show it.
  if (!in.accept(")"))
    in.fail("expected ',' or ')' after the option", "Add the comma. Inside a value, write '' for a quote.");
  return options;
}

CreateTable create_table(Cursor& in, const std::vector<Statement>& earlier) {
  CreateTable table;
  table.if_not_exists = in.accept("IF NOT EXISTS");
  table.name = table_name(in, "the table's name");
  if (in.accept("(")) {
    do {
      element(in, table);
    } while (in.accept(","));
    if (!in.accept(")")) in.fail_expected("',' or ')'");
  }
  skip_comment(in);
  in.refuse(kLayoutRefusals);
  const Place& place = table.name[0].place;
  table.options = in.accept("WITH") ? option_list(in, place) : Options(place);
  if (in.accept("LIKE")) {
    like(in, earlier, table);
  } else if (in.accept("AS")) {
    table.query = query(in);
  } else if (table.columns.empty() && !table.options.has("connector") && table.name.size() == 1) {
    throw UsageError(place, "this table has no columns",
                     "List them in parentheses after the name, or add AS SELECT.");
  }
  return table;
}

}  // namespace widen::sql
