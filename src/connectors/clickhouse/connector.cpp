#include "connectors/clickhouse/connector.h"

#include <fmt/core.h>

#include <map>

#include "connectors/clickhouse/joined_query.h"
#include "connectors/clickhouse/stored_table.h"
#include "connectors/clickhouse/target.h"
#include "plan/joined_view.h"

namespace widen::clickhouse {
namespace {

class ClickHouseConnector : public Connector {
 public:
  /// A sorting key is no primary key, so the key is left for the query to give.
  void describe(ExternalTable& table) override {
    declare_options(table.options);
    const Settings settings = read_settings(table);
    Client client(settings.endpoint);
    const Calendar calendar = ask_calendar(client);
    const auto stored = inspect(client, settings.database, settings.table);
    if (!stored) {
      throw UsageError(table.place,
                       fmt::format("ClickHouse has no table {} in {}", excerpt(settings.table),
                                   excerpt(settings.database)),
                       fmt::format("To create it, write CREATE TABLE {} AS SELECT ...", table.name));
    }
    for (const StoredColumn& column : stored->columns) {
      if (column.is_computed || column.name == stored->version_column ||
          column.name == stored->deleted_column) {
        continue;
      }
      const auto type = parse_type(column.type, calendar);
      if (!type) {
        refuse_table(
            table, fmt::format("widen has no type for its column {}, {}", excerpt(column.name), column.type),
            "Declare the table with only the columns to write: CREATE TABLE t (...) WITH (...).");
      }
      table.columns.push_back({column.name, type->type});
    }
    table.metadata_keys.resize(table.columns.size());
  }

  TargetTraits check_target(ExternalTable& table) override {
    declare_options(table.options);
    return {.joins_on_read = read_settings(table).joins_on_read};
  }

  std::unique_ptr<Target> make_target(const TargetTable& table) override {
    const Settings settings = read_settings(table);
    const std::string& name = table.view ? table.view->parts[0] : table.name;
    const auto writer =
        writers_.emplace(std::vector{settings.endpoint.url, settings.database, settings.table}, name);
    if (writer.first->second != name) {
      refuse_table(table, "another target of this pipeline writes the same table",
                   "Declare the table once, and give it several INSERTs.");
    }
    if (table.view) joined_query(table, table.view->parts);  // refuses what it cannot write
    return clickhouse::make_target(table);
  }

 private:
  std::map<std::vector<std::string>, std::string> writers_;
};

}  // namespace

std::unique_ptr<Connector> make_connector() { return std::make_unique<ClickHouseConnector>(); }

}  // namespace widen::clickhouse
