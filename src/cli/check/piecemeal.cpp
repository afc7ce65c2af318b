#include "cli/check/piecemeal.h"

#include <list>
#include <map>
#include <set>

#include "plan/binder.h"
#include "plan/tables.h"

namespace widen::cli {
namespace {

using Outcome = Problems::Outcome;
using Definition = plan::Tables::Definition;

/// The tables and views that a query reads, apart from those of its own WITH.
void add_names(const sql::Query& query, std::set<std::string> local, std::vector<sql::Path>& names) {
  for (const sql::NamedQuery& entry : query.with) {
    add_names(*entry.query, local, names);
    local.insert(plan::dotted(entry.name));
  }
  const auto add = [&](const sql::TableReference& table) {
    if (table.subquery) return add_names(*table.subquery, local, names);
    if (!local.contains(plan::dotted(table.name))) names.push_back(table.name);
  };
  for (const sql::Select& select : query.selects) {
    add(select.from);
    for (const sql::Join& join : select.joins) add(join.table);
  }
}

/// Equal for the tables of one server.
std::string server_of(const ExternalTable& table) {
  std::string address = table.options.text("connector", "");
  for (const char* name : {"url", "hostname", "port", "properties.bootstrap.servers"})
    address += " " + table.options.text(name, "");
  return address;
}

class Piecemeal {
 public:
  Piecemeal(const plan::Request& request, const Connectors& connectors, Problems& problems)
      : request_(request),
        connectors_(connectors),
        problems_(problems),
        dispatcher_(connectors),
        tables_(builder_, dispatcher_, request.file, request.positions) {}

  void add(const sql::Statement& statement) {
    if (is_sound(statement)) sound_.push_back(statement);
  }

  void check_sources() {
    for (const auto& entry : sources_) {
      const std::vector<SourceTable>& tables = entry.second;
      problems_.attempt("", [&] {
        for (const SourceGroup& group : dispatcher_.of(tables[0]).make_sources(tables)) {
          std::vector<std::string> names;
          for (const size_t number : group.tables) names.push_back(tables[number].name);
          problems_.check(names, *group.source);
        }
      });
    }
  }

 private:
  /// Whether later statements can be planned with this one before them. Each take() returns that too.
  bool is_sound(const sql::Statement& statement) {
    bool is_taken = false;
    problems_.attempt("", [&] {
      is_taken = std::visit([&](const auto& kind) { return take(kind, statement); }, statement);
    });
    return is_taken;
  }

  bool take(const sql::CopyDatabase& copy, const sql::Statement& /*statement*/) {
    bool are_sound = true;
    for (const sql::CreateTable* create : tables_.expand(copy))
      are_sound &= is_sound(copies_.emplace_back(*create));
    return are_sound;
  }
  bool take(const sql::CreateCatalog& catalog, const sql::Statement& /*statement*/) {
    tables_.add_catalog(catalog);
    return true;
  }
  bool take(const sql::UseCatalog& use, const sql::Statement& /*statement*/) {
    tables_.use_catalog(use.name);
    return true;
  }
  bool take(const sql::CreateView& create, const sql::Statement& /*statement*/) {
    return is_readable_[plan::dotted(create.view.name)] = can_read(*create.view.query);
  }
  bool take(const sql::CreateTable& create, const sql::Statement& statement) {
    const std::string name = plan::dotted(create.name);
    is_readable_[name] = false;
    Definition& definition = tables_.add_table(create);
    if (create.query) return is_readable_[name] = check_write(definition, *create.query, statement);
    is_readable_.erase(name);
    return true;
  }
  bool take(const sql::Insert& insert, const sql::Statement& statement) {
    check_write(tables_.find(insert.table), *insert.query, statement);
    return false;  // nothing depends on it
  }
  bool take(const auto& /*other*/, const sql::Statement& /*statement*/) { return true; }

  /// Spares a server that does not answer from being waited for again.
  bool ask(const ExternalTable& table, const std::function<void()>& question) {
    if (unreachable_.contains(server_of(table))) return false;
    const Outcome outcome = problems_.attempt(table.name, question);
    if (outcome == Outcome::Unreachable) unreachable_.insert(server_of(table));
    return outcome == Outcome::Passed;
  }

  bool can_read(const sql::Query& query) {
    std::vector<sql::Path> names;
    add_names(query, {}, names);
    bool can_read_all = true;
    for (const sql::Path& name : names) {
      const auto [known, is_new] = is_readable_.emplace(plan::dotted(name), false);
      bool& is_readable = known->second;
      if (is_new) problems_.attempt("", [&] { is_readable = add_source(tables_.find(name)); });
      can_read_all = can_read_all && is_readable;
    }
    return can_read_all;
  }

  bool add_source(Definition& definition) {
    SourceTable table;
    SourceTraits traits;
    const bool is_described = ask(definition.table, [&] {
      plan::declare_source_options(definition.table.options);
      tables_.describe(definition);
      traits = dispatcher_.check_source(definition.table);
    });
    if (!is_described) return false;
    static_cast<ExternalTable&>(table) = definition.table;
    table.needed.assign(table.columns.size(), false);
    for (const size_t column : table.key) table.needed[column] = true;
    for (const size_t column : traits.kept_columns) table.needed[column] = true;
    if (!traits.on_demand) {
      sources_[table.options.required("connector")].push_back(table);
    } else if (!table.key.empty()) {
      ask(table, [&] { dispatcher_.of(table).make_fetcher(table, false)->check(); });
    }
    return true;
  }

  bool check_write(const Definition& target, const sql::Query& query, const sql::Statement& statement) {
    std::vector<sql::Statement> alone = sound_;
    alone.push_back(statement);
    Pipeline pipeline;
    const bool is_planned = can_read(query) && problems_.attempt("", [&] {
      pipeline = make_pipeline(alone, request_, connectors_);
    }) == Outcome::Passed;
    if (!is_planned) ask(target.table, [&] { check_server_of(target.table); });
    for (size_t i = 0; i < pipeline.targets.size(); ++i) {
      if (pipeline.plan.targets[i].table.name == target.table.name)
        ask(target.table, [&] { pipeline.targets[i]->check(); });
    }
    return is_planned;
  }

  /// Without its query, a target's columns are not known. A table that does not exist takes any.
  void check_server_of(const ExternalTable& target) {
    TargetTable table;
    static_cast<ExternalTable&>(table) = target;
    plan::declare_source_options(table.options);
    dispatcher_.check_target(table);
    table.columns = {{"id", Type::of(TypeId::BigInt).with_nullable(false)}};
    table.metadata_keys = {""};
    table.key = {0};
    if (table.options.has("table-name")) table.options.set({"table-name", "widen_check"});
    try {
      dispatcher_.of(table).make_target(table)->check();
    } catch (const UsageError&) {
      // Its options may name columns, which this table lacks.
    }
  }

  const plan::Request& request_;
  const Connectors& connectors_;
  Problems& problems_;
  Dispatcher dispatcher_;
  plan::Builder builder_{Zone()};
  plan::Tables tables_;

  std::vector<sql::Statement> sound_;
  /// What CREATE DATABASE stands for. `tables_` points into it.
  std::list<sql::Statement> copies_;
  /// By the name that queries use.
  std::map<std::string, bool> is_readable_;
  /// By connector.
  std::map<std::string, std::vector<SourceTable>> sources_;
  std::set<std::string> unreachable_;
};

}  // namespace

void check_piecemeal(const std::vector<sql::Statement>& statements, const plan::Request& request,
                     const Connectors& connectors, Problems& problems) {
  Piecemeal piecemeal(request, connectors, problems);
  for (const sql::Statement& statement : statements) piecemeal.add(statement);
  piecemeal.check_sources();
}

}  // namespace widen::cli
