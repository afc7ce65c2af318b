#include "plan/planner.h"

#include <fmt/core.h>

#include "plan/prune.h"
#include "plan/queries.h"
#include "plan/targets.h"

namespace widen::plan {
namespace {

/// Settings hold for the whole file, wherever they stand.
Options read_settings(const std::vector<sql::Statement>& statements) {
  Options settings;
  for (const sql::Statement& statement : statements) {
    const auto* set = std::get_if<sql::Set>(&statement);
    if (set == nullptr) continue;
    const Options::Entry& entry = set->setting;
    if (entry.name == "table.local-time-zone" && settings.text(entry.name, entry.value) != entry.value) {
      throw UsageError(entry.value_place, "a pipeline has one time zone, and it is set to another above",
                       "Convert with CONVERT_TZ, or use two files.");
    }
    settings.set(entry);
  }
  settings.declare(
      {"table.local-time-zone", "table.exec.source.idle-timeout", "table.exec.state.ttl", "verify.interval"});
  settings.declare_ignored(
      {"parallelism.default", "execution.*", "pipeline.*", "state.*", "restart-strategy*", "taskmanager.*",
       "jobmanager.*", "rest.*", "sql-client.*", "table.optimizer.*", "table.exec.mini-batch.*",
       "table.exec.resource.*", "table.exec.async-lookup.*", "table.exec.deduplicate.*",
       "table.exec.sink.upsert-materialize", "table.exec.sink.keyed-shuffle",
       "table.exec.source.cdc-events-duplicate", "table.dml-sync", "table.dynamic-table-options.enabled"});
  settings.check_names();
  return settings;
}

std::optional<Zone> read_zone(const Options& settings) {
  const std::optional<std::string> name = settings.find("table.local-time-zone");
  if (!name) return std::nullopt;
  if (std::optional<Zone> zone = Zone::named(*name)) return zone;
  throw UsageError(settings.place("table.local-time-zone"),
                   fmt::format("unknown or ambiguous time zone {}", excerpt(*name)),
                   "Give a region such as 'Asia/Shanghai', an offset such as 'GMT+08:00', or 'UTC'.");
}

struct StatementPlanner {
  Tables& tables;
  Queries& queries;
  Targets& targets;

  bool is_new(const sql::Path& name, bool may_exist) const {
    if (!tables.is_declared(name) && !queries.has_view(name)) return true;
    if (may_exist) return false;
    throw UsageError(name.front().place, fmt::format("{} exists already", dotted(name)),
                     "Give this one another name.");
  }

  void operator()(const sql::CreateCatalog& catalog) const { tables.add_catalog(catalog); }
  void operator()(const sql::UseCatalog& use) const { tables.use_catalog(use.name); }
  void operator()(const sql::Set& /*set*/) const {}

  void operator()(const sql::CreateView& create) const {
    if (is_new(create.view.name, create.if_not_exists)) queries.add_view(create.view);
  }

  void operator()(const sql::CreateTable& create) const {
    if (!is_new(create.name, create.if_not_exists)) return;
    if (!create.query) {
      tables.add_table(create);
      return;
    }
    const Relation rows = queries.plan(*create.query, Reading::Rows);
    targets.create(tables.add_table(create), rows);
    // Later queries can read what it holds, unless a key of its own makes that differ from the query.
    if (create.primary_key.empty()) queries.add_view({create.name, {}, create.query}, rows);
  }

  void operator()(const sql::CopyDatabase& copy) const {
    for (const sql::CreateTable* create : tables.expand(copy)) (*this)(*create);
  }

  void operator()(const sql::Insert& insert) const {
    Tables::Definition& table = tables.find(insert.table);
    targets.insert(table, queries.plan(*insert.query, Reading::Rows), insert);
  }
};

}  // namespace

Plan make_plan(const std::vector<sql::Statement>& statements, const Request& request,
               TableResolver& resolver) {
  const Options settings = read_settings(statements);
  Builder builder(read_zone(settings));
  builder.plan().state_ttl = settings.duration("table.exec.state.ttl", {});
  Tables tables(builder, resolver, request.file, request.positions);
  Queries queries(builder, tables);
  Targets targets(builder, tables, queries, resolver, request);
  for (const sql::Statement& statement : statements)
    std::visit(StatementPlanner{tables, queries, targets}, statement);
  targets.finish();

  Plan plan = std::move(builder.plan());
  if (plan.targets.empty()) {
    throw UsageError({}, fmt::format("{} writes nothing", request.file.string()),
                     "Add an INSERT INTO, or a CREATE TABLE ... AS SELECT.");
  }
  plan.idle_timeout = settings.duration("table.exec.source.idle-timeout", {});
  if (plan.idle_timeout.count() == 0) plan.idle_timeout = std::chrono::seconds(10);
  plan.verify_interval = settings.duration("verify.interval", {});
  prune(plan);
  return plan;
}

}  // namespace widen::plan
