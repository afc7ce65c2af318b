#include "runtime/connector.h"

#include <fmt/core.h>

#include <stdexcept>

namespace widen {

void Connector::describe(ExternalTable& table) {
  throw UsageError(table.place, fmt::format("{} has no columns", table.name),
                   fmt::format("List them: CREATE TABLE {} (id BIGINT, ...) WITH (...).", table.name));
}

std::vector<std::string> Connector::list_tables(ExternalTable& database) {
  throw UsageError(database.place, fmt::format("cannot list the tables of {}", database.name),
                   "Copy a database from a catalog whose 'type' is 'mysql-cdc'.");
}

SourceTraits Connector::check_source(ExternalTable& table) {
  throw UsageError(table.options.place("connector"),
                   fmt::format("cannot read {}: this connector only writes", table.name),
                   "Read the table with 'mysql-cdc', 'kafka' or 'filesystem'.");
}

TargetTraits Connector::check_target(ExternalTable& table) {
  throw UsageError(table.options.place("connector"),
                   fmt::format("cannot write {}: this connector only reads", table.name),
                   "Write to a table with another connector, such as 'jdbc' or 'clickhouse'.");
}

std::vector<SourceGroup> Connector::make_sources(const std::vector<SourceTable>& /*tables*/) {
  throw std::logic_error("a connector accepted a source that it cannot make");
}

std::unique_ptr<Fetcher> Connector::make_fetcher(const SourceTable& /*table*/, bool /*all_versions*/) {
  throw std::logic_error("a connector accepted a dimension that it cannot look up");
}

std::unique_ptr<Target> Connector::make_target(const TargetTable& /*table*/) {
  throw std::logic_error("a connector accepted a target that it cannot make");
}

}  // namespace widen
