#include "connectors/mysql/dimension/connector.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "connectors/mysql/dimension/fetcher.h"
#include "connectors/mysql/dimension/key_query.h"
#include "connectors/mysql/schema/keys.h"
#include "connectors/mysql/target/jdbc_url.h"
#include "connectors/mysql/zone_option.h"

namespace widen::mysql {
namespace {

void check_declaration(const ExternalTable& table, const TableMapping& mapping) {
  for (size_t c = 0; c < table.columns.size(); ++c) {
    const std::string& name = table.columns[c].name;
    if (!table.metadata_keys[c].empty()) {
      throw UsageError(table.place, fmt::format("a 'jdbc' table has no metadata, which {} asks for", name),
                       "Remove the column, or read the table with 'mysql-cdc'.");
    }
    const ColumnDefinition& stored = mapping.definition.columns[mapping.columns[c].column];
    const bool is_findable =
        KeyQuery::can_search(stored) && expr::cast_is_injective(stored.type, table.columns[c].type);
    if (!is_findable && std::ranges::count(table.key, c) != 0) {
      throw UsageError(table.place,
                       fmt::format("cannot look rows up by {}, which is {} in MySQL and is declared as {}",
                                   name, stored.sql_type, table.columns[c].type.name()),
                       "Declare another PRIMARY KEY, or read the table with 'mysql-cdc'.");
    }
  }
}

class DimensionConnector : public Connector {
 public:
  void describe(ExternalTable& table) override {
    const TableDefinition& definition = look_up(table).definition;
    for (const ColumnDefinition& column : definition.columns)
      table.columns.push_back({column.name, column.type});
    if (definition.keys.empty()) return;
    for (const UniqueKey::Part& part : definition.keys[0].parts) table.key.push_back(part.column);
  }

  SourceTraits check_source(ExternalTable& table) override {
    const TableMapping mapping = map(table);
    check_declaration(table, mapping);
    return {.finite = true, .has_deletes = true, .zone = mapping.server_zone, .on_demand = true};
  }

  std::unique_ptr<Fetcher> make_fetcher(const SourceTable& table, bool /*all_versions*/) override {
    SourceTable mapped = table;
    TableMapping mapping = map(mapped);
    return mysql::make_fetcher(std::move(mapped), std::move(mapping));
  }

 private:
  struct Found {
    TableDefinition definition;
    std::optional<Zone> server_zone;
  };

  /// Each table is asked for once, so that all of the plan sees the same columns.
  const Found& look_up(const ExternalTable& table) {
    if (const auto known = found_.find(table.name); known != found_.end()) return known->second;
    const JdbcUrl url = read_jdbc_url(table);
    const TableName name{url.database, table.options.required("table-name")};
    Server server(url.endpoint);
    TableDefinition definition = load_table(server.connection(), name);
    if (definition.columns.empty()) {
      throw UsageError(table.options.place("table-name"),
                       fmt::format("{} shows no table {}", url.endpoint.name(), name.text()),
                       "If it exists, run " + server.grant("SELECT", name.quoted()));
    }
    definition.keys = load_keys(server.connection(), definition, NullableKeys::Included);
    return found_[table.name] = {definition, server.zone()};
  }

  TableMapping map(ExternalTable& table) {
    const Found& found = look_up(table);
    if (found.definition.keys.empty()) {
      throw UsageError(
          table.place,
          fmt::format("{} has no unique index, so a fact could match several of its rows",
                      found.definition.name.text()),
          "Add one on the columns that you join by. In place of a view, join the tables that it reads.");
    }
    const Settings settings{.endpoint = read_jdbc_url(table).endpoint,
                            .server_zone = read_zone(table.options)};
    return map_table(table, settings, found.definition, found.server_zone);
  }

  std::map<std::string, Found> found_;
};

}  // namespace

std::unique_ptr<Connector> make_dimension_connector() { return std::make_unique<DimensionConnector>(); }

}  // namespace widen::mysql
