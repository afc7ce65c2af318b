#include "connectors/relational/connector.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <map>
#include <set>

#include "connectors/relational/target.h"

namespace widen::relational {
namespace {

void check_option_names(Options& options) {
  options.declare({"connector", "url", "table-name", "username", "password", "server-time-zone"});
  options.declare_ignored({"driver", "compatible-mode", "connection.max-retry-timeout",
                           "sink.buffer-flush.max-rows", "sink.buffer-flush.interval", "sink.max-retries",
                           "sink.parallelism", "scan.*", "filter.handling.policy"});
  options.check_names();
}

class JdbcConnector : public Connector {
 public:
  explicit JdbcConnector(std::vector<Driver> drivers) : drivers_(std::move(drivers)) {}

  void describe(ExternalTable& table) override {
    const auto& dimensions = driver_of(table).dimensions;
    dimensions ? dimensions->describe(table) : Connector::describe(table);
  }

  SourceTraits check_source(ExternalTable& table) override {
    check_option_names(table.options);
    if (const auto& dimensions = driver_of(table).dimensions) return dimensions->check_source(table);
    throw UsageError(table.options.place("url"),
                     fmt::format("cannot read {}: 'jdbc' reads only from MySQL", table.name),
                     "Export the table to a file, and read that with 'filesystem'.");
  }

  std::unique_ptr<Fetcher> make_fetcher(const SourceTable& table, bool all_versions) override {
    return driver_of(table).dimensions->make_fetcher(table, all_versions);
  }

  TargetTraits check_target(ExternalTable& table) override {
    check_option_names(table.options);
    driver_of(table);
    const std::string name = table.options.required("table-name");
    if (name.empty() || name.starts_with("_widen_")) {
      throw UsageError(table.options.place("table-name"),
                       fmt::format("{} cannot name a table", excerpt(name)),
                       "Give a name that does not start with _widen_.");
    }
    return {.partial_updates = true};
  }

  std::unique_ptr<Target> make_target(const TargetTable& table) override {
    const std::pair place(table.options.required("url"), table.options.required("table-name"));
    Targets& targets = targets_of_table_[place];
    // `verify` and `rebuild` make further instances of one target, which do not count.
    std::vector<std::string> identity{table.name};
    for (const Field& column : table.other_columns) identity.push_back(column.name);
    targets.identities.insert(identity);
    *targets.count = targets.identities.size();
    return relational::make_target(table, driver_of(table).make(table), targets.count);
  }

 private:
  struct Targets {
    std::set<std::vector<std::string>> identities;
    std::shared_ptr<std::atomic<size_t>> count = std::make_shared<std::atomic<size_t>>();
  };

  const Driver& driver_of(const ExternalTable& table) const {
    const std::string url = table.options.required("url");
    std::vector<std::string> known;
    for (const Driver& driver : drivers_) {
      for (const std::string& prefix : driver.url_prefixes) {
        if (url.starts_with(prefix)) return driver;
        known.push_back(prefix);
      }
    }
    throw UsageError(table.options.place("url"), "widen cannot use this kind of database",
                     fmt::format("The URL must start with {}", absl::StrJoin(known, " or ")));
  }

  std::vector<Driver> drivers_;
  std::map<std::pair<std::string, std::string>, Targets> targets_of_table_;
};

}  // namespace

std::unique_ptr<Connector> make_connector(std::vector<Driver> drivers) {
  return std::make_unique<JdbcConnector>(std::move(drivers));
}

}  // namespace widen::relational
