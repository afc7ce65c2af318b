#pragma once

#include <functional>

#include "plan/planner.h"
#include "runtime/connector.h"

namespace widen {

/// One Source, and the plan's sources that its tables are.
struct Feed {
  std::unique_ptr<Source> source;
  std::vector<size_t> tables;
  /// It is a table's 'bootstrap.table'.
  bool is_bootstrap = false;
  /// What its position is stored under.
  std::string position_key;
};

inline std::string bootstrap_key(const std::string& table) { return "bootstrap/" + table; }

/// A plan, with its connectors made but not started.
struct Pipeline {
  plan::Plan plan;
  std::vector<Feed> feeds;
  /// For each of the plan's sources that is read by key.
  std::map<size_t, std::unique_ptr<Fetcher>> fetchers;
  /// For each of the plan's targets.
  std::vector<std::unique_ptr<Target>> targets;
};

using Connectors = std::map<std::string, std::unique_ptr<Connector>>;

/// Hands each table to the connector that it names.
class Dispatcher final : public TableResolver {
 public:
  explicit Dispatcher(const Connectors& connectors) : connectors_(connectors) {}

  Connector& of(const ExternalTable& table) const;

  void describe(ExternalTable& table) override { of(table).describe(table); }
  std::vector<std::string> list_tables(ExternalTable& database) override {
    return of(database).list_tables(database);
  }
  SourceTraits check_source(ExternalTable& table) override { return of(table).check_source(table); }
  TargetTraits check_target(ExternalTable& table) override { return of(table).check_target(table); }

 private:
  const Connectors& connectors_;
};

using MakeConnectors = Connectors (*)();

std::vector<Feed> make_feeds(const plan::Plan& plan, const Connectors& connectors);
std::map<size_t, std::unique_ptr<Fetcher>> make_fetchers(const plan::Plan& plan,
                                                         const Connectors& connectors);

/// The feeds, fetchers and targets of a plan that `connectors` have helped to make. Nothing is started.
Pipeline connect(plan::Plan plan, const Connectors& connectors);

/// Another instance of a target, which may stand beside any that writes it.
std::unique_ptr<Target> lone_target(const TargetTable& table, MakeConnectors make_connectors);

std::vector<sql::Statement> read_statements(const std::filesystem::path& file);

/// Throws Unavailable if it must ask a server that does not answer.
Pipeline make_pipeline(const std::vector<sql::Statement>& statements, const plan::Request& request,
                       const Connectors& connectors);

}  // namespace widen
