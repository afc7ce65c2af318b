#include "connectors/redis/connector.h"

#include <fmt/core.h>

#include "connectors/redis/fetcher.h"
#include "connectors/redis/layout.h"
#include "connectors/redis/settings.h"
#include "connectors/redis/target.h"

namespace widen::redis {
namespace {

void check_columns(const ExternalTable& table) {
  for (size_t c = 0; c < table.columns.size(); ++c) {
    const std::string& name = table.columns[c].name;
    if (name == kDeletedField) {
      throw UsageError(table.place, fmt::format("in Redis the field {} marks a delete", name),
                       "Give the column another name.");
    }
    if (!table.metadata_keys[c].empty()) {
      throw UsageError(table.place, fmt::format("a Redis table has no metadata, which {} asks for", name),
                       "Remove METADATA from the column.");
    }
  }
}

[[noreturn]] void refuse_keyless(const ExternalTable& table) {
  throw UsageError(table.place, fmt::format("{} has no primary key, by which Redis finds rows", table.name),
                   "Add PRIMARY KEY (...) NOT ENFORCED to the table.");
}

class RedisConnector : public Connector {
 public:
  SourceTraits check_source(ExternalTable& table) override {
    declare_options(table.options);
    read_settings(table.options);
    check_columns(table);
    if (table.key.empty()) refuse_keyless(table);
    return {.finite = true, .has_deletes = true, .has_commit_times = true, .on_demand = true};
  }

  TargetTraits check_target(ExternalTable& table) override {
    declare_options(table.options);
    read_settings(table.options);
    check_columns(table);
    return {.takes_versions = true};
  }

  std::unique_ptr<Fetcher> make_fetcher(const SourceTable& table, bool all_versions) override {
    return redis::make_fetcher(table, all_versions);
  }

  std::unique_ptr<Target> make_target(const TargetTable& table) override {
    if (table.hidden_key) refuse_keyless(table);
    return redis::make_target(table);
  }
};

}  // namespace

std::unique_ptr<Connector> make_connector() { return std::make_unique<RedisConnector>(); }

}  // namespace widen::redis
