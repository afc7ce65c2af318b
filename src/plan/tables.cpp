#include "plan/tables.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "plan/binder.h"
#include "plan/cache_policy.h"
#include "plan/limits.h"

namespace widen::plan {
namespace {

std::vector<std::string> names_of(const Schema& columns) {
  std::vector<std::string> names;
  for (const Field& field : columns) names.push_back(field.name);
  return names;
}

void add_columns(const sql::CreateTable& syntax, ExternalTable& table) {
  if (syntax.columns.size() > kMaxColumns) {
    throw UsageError(table.place, fmt::format("{} has more than {} columns", table.name, kMaxColumns),
                     "Declare only those that you read.");
  }
  std::set<std::string> seen;
  for (const sql::ColumnDefinition& column : syntax.columns) {
    if (!seen.insert(column.name.text).second) {
      throw UsageError(column.name.place, fmt::format("the column '{}' is declared twice", column.name.text),
                       "Rename or remove one.");
    }
    if (column.computed) continue;
    table.columns.push_back({column.name.text, column.type});
    table.metadata_keys.push_back(column.metadata_key.value_or(""));
  }
}

void set_key(const std::vector<sql::Name>& names, ExternalTable& table) {
  if (!names.empty()) table.key.clear();
  for (const sql::Name& name : names) table.key.push_back(column_named(table.columns, name, table.name));
}

/// Whether it declares no column of its source's own, and leaves them to the connector.
bool lacks_columns(const ExternalTable& table, const sql::CreateTable* syntax) {
  if (table.columns.empty()) return true;
  if (syntax == nullptr || std::ranges::count(table.metadata_keys, "") != 0) return false;
  // A message's metadata alone is a table too, unless the key says that more is meant.
  return table.options.text("connector", "") == "mysql-cdc" ||
         std::ranges::any_of(syntax->primary_key, [&](const sql::Name& name) {
           return !find_name(names_of(table.columns), name.text);
         });
}

}  // namespace

void declare_source_options(Options& options) {
  options.declare({"connector", "errors.dead-letter", "versions.before-first", "order-column",
                   "bootstrap.table", "deletes.ignore-when"});
  const std::string connector = options.text("connector", "");
  if (connector == "redis" || connector == "jdbc") declare_cache_options(options);
}

size_t column_named(const Schema& columns, const sql::Name& name, const std::string& table) {
  const std::vector<std::string> names = names_of(columns);
  if (const auto index = find_name(names, name.text)) return *index;
  const std::string nearest = suggest(name.text, names);
  throw UsageError(name.place, fmt::format("{} has no stored column '{}'", table, name.text),
                   nearest.empty() ? fmt::format("It has: {}.", absl::StrJoin(names, ", ")) : nearest);
}

void Tables::add_catalog(const sql::CreateCatalog& catalog) {
  catalog.options.required("type");
  if (!catalogs_.emplace(catalog.name.text, &catalog).second) {
    throw UsageError(catalog.name.place, fmt::format("the catalog {} exists already", catalog.name.text),
                     "Give this one another name.");
  }
}

void Tables::use_catalog(const sql::Name& name) {
  current_catalog_ = name;
  if (name.text == "default_catalog") {
    current_catalog_.reset();
  } else if (!catalogs_.contains(name.text)) {
    throw UsageError(name.place, fmt::format("unknown catalog '{}'", name.text),
                     "Declare it first, with CREATE CATALOG.");
  }
}

ExternalTable Tables::bare_table(const sql::Path& name) const {
  const auto position = positions_.find(dotted(name));
  return {.name = dotted(name),
          .place = name.front().place,
          .options = Options(name.front().place),
          .folder = std::filesystem::absolute(file_).parent_path(),
          .zone = builder_.zone(),
          .position = position == positions_.end() ? "" : position->second};
}

std::optional<ExternalTable> Tables::in_catalog(const sql::Path& name) const {
  sql::Path path = name;
  const bool names_catalog = path.size() > 1 && catalogs_.contains(path[0].text);
  if (!names_catalog && !current_catalog_) return std::nullopt;
  if (!names_catalog) path.insert(path.begin(), {current_catalog_->text, name[0].place});
  if (path.size() > 3) return std::nullopt;

  ExternalTable table = bare_table(path);
  table.in_catalog = true;
  table.options = catalogs_.at(path[0].text)->options;
  table.options.rename("type", "connector");
  table.options.rename("default-database", "database-name");
  if (path.size() == 3) table.options.set({"database-name", path[1].text, path[1].place, path[1].place});
  table.options.set({"table-name", path.back().text, path.back().place, path.back().place});
  return table;
}

bool Tables::is_declared(const sql::Path& name) const { return definitions_.contains(dotted(name)); }

Tables::Definition& Tables::add_table(const sql::CreateTable& syntax) {
  const bool has_connector = syntax.options.has("connector");
  std::optional<ExternalTable> listed = has_connector ? std::nullopt : in_catalog(syntax.name);
  if (!listed && !has_connector && syntax.name.size() > 1) find(syntax.name);  // names the unknown catalog
  ExternalTable table = listed ? std::move(*listed) : bare_table(syntax.name);
  if (!listed && syntax.query && syntax.options.entries().empty()) {
    const std::string url = "jdbc:sqlite:" + file_.stem().string() + ".db";
    table.options.set({"connector", "jdbc", table.place, table.place});
    table.options.set({"url", url, table.place, table.place});
    table.options.set({"table-name", table.name, table.place, table.place});
  }
  for (const Options::Entry& option : syntax.options.entries()) table.options.set(option);
  table.options.required("connector");
  add_columns(syntax, table);
  if (!lacks_columns(table, &syntax)) set_key(syntax.primary_key, table);
  const std::string name = table.name;
  return definitions_[name] = {std::move(table), &syntax};
}

Tables::Definition& Tables::find(const sql::Path& name, std::vector<std::string> other_names) {
  std::vector<std::string> names;
  for (const auto& [declared, definition] : definitions_) names.push_back(declared);
  if (const auto index = find_name(names, dotted(name))) {
    Definition& definition = definitions_.at(names[*index]);
    if (!definition.table.in_catalog || names[*index] == dotted(name)) return definition;
  }
  if (std::optional<ExternalTable> table = in_catalog(name)) {
    const std::string full_name = table->name;
    return definitions_.try_emplace(full_name, Definition{std::move(*table)}).first->second;
  }
  names.insert(names.end(), other_names.begin(), other_names.end());
  for (const auto& [catalog, syntax] : catalogs_) names.push_back(catalog + "." + name.back().text);
  const std::string nearest = suggest(dotted(name), names);
  throw UsageError(name.front().place, fmt::format("unknown table '{}'", dotted(name)),
                   nearest.empty()
                       ? "Declare it above with CREATE TABLE, or name it by its catalog, as in shop.orders."
                       : nearest);
}

void Tables::describe(Definition& definition) {
  ExternalTable& table = definition.table;
  if (!lacks_columns(table, definition.syntax)) return;
  const Schema metadata = std::exchange(table.columns, {});
  const std::vector<std::string> keys = std::exchange(table.metadata_keys, {});
  resolver_.describe(table);
  table.metadata_keys.resize(table.columns.size());
  for (size_t c = 0; c < metadata.size(); ++c) {
    if (find_name(names_of(table.columns), metadata[c].name)) {
      throw UsageError(table.place,
                       fmt::format("{} has a column {} of its own", table.name, metadata[c].name),
                       "Give the METADATA column another name, and write its key after FROM.");
    }
    table.columns.push_back(metadata[c]);
    table.metadata_keys.push_back(keys[c]);
    if (!table.origins.empty()) table.origins.push_back({metadata[c].name});
  }
  if (definition.syntax != nullptr) set_key(definition.syntax->primary_key, table);
}

size_t Tables::add_source(Definition& definition) {
  Options& options = definition.table.options;
  declare_source_options(options);
  describe(definition);
  for (const size_t column : definition.table.key) definition.table.columns[column].type.nullable = false;
  Source source{.traits = resolver_.check_source(definition.table)};
  static_cast<ExternalTable&>(source.table) = definition.table;
  const SourceTable& table = source.table;

  if (const auto path = options.find("errors.dead-letter")) {
    source.dead_letter = table.folder / *path;
  } else if (source.traits.ignores_parse_errors) {
    std::string file = table.name;
    std::ranges::replace(file, '/', '_');
    source.dead_letter = "dead-letters." + file + ".jsonl";
  }
  source.table.dead_letters = source.dead_letter.has_value();
  if (const auto column = options.find("order-column")) {
    require_key(table, options.place("order-column"), "'order-column'", "");
    source.order_column = column_named(table.columns, {*column, options.place("order-column")}, table.name);
  }
  if (options.has("bootstrap.table")) add_bootstrap(source);
  if (source.traits.on_demand) {
    require_key(table, table.place, "a lookup", "");
    source.cache = read_cache_policy(options);
  }
  builder_.plan().sources.push_back(std::move(source));
  return builder_.plan().sources.size() - 1;
}

void Tables::add_bootstrap(Source& source) {
  const Place place = source.table.options.place("bootstrap.table");
  require_key(source.table, place, "'bootstrap.table'", ", so that rows which both hold count once");
  sql::Path path;
  for (const auto part : absl::StrSplit(source.table.options.required("bootstrap.table"), '.'))
    path.push_back({std::string(part), place});
  Definition other{find(path).table, find(path).syntax};
  other.table.options.declare({"connector"});
  describe(other);
  const SourceTraits traits = resolver_.check_source(other.table);
  if (other.table.name == source.table.name ||
      !(traits.is_file || other.table.options.required("connector") == "mysql-cdc")) {
    throw UsageError(place,
                     fmt::format("{} cannot give the history of {}", other.table.name, source.table.name),
                     "Name another table, whose connector is 'mysql-cdc' or 'filesystem'.");
  }

  SourceTable& bootstrap = source.bootstrap.emplace();
  static_cast<ExternalTable&>(bootstrap) = other.table;
  bootstrap.read_once = true;
  bootstrap.dead_letters = source.table.dead_letters;
  for (size_t c = 0; c < source.table.columns.size(); ++c) {
    const Field& field = source.table.columns[c];
    ExprPtr value = expr::literal(Type(), "", {});
    if (source.table.metadata_keys[c].empty() || find_name(names_of(bootstrap.columns), field.name)) {
      const size_t index = column_named(bootstrap.columns, {field.name, place}, bootstrap.name);
      value = expr::column(index, bootstrap.columns[index].type);
    }
    value = expr::cast(value, field.type, builder_.context(place));
    source.bootstrap_values.push_back(field.type.nullable ? value : not_null(value, field.name));
  }
}

}  // namespace widen::plan
