#pragma once

#include "plan/planner.h"
#include "plan/queries.h"

namespace widen::plan {

/// Collects what is written where, and ends each query in the nodes that its target needs.
class Targets {
 public:
  Targets(Builder& builder, Tables& tables, Queries& queries, TableResolver& resolver, const Request& request)
      : builder_(builder), tables_(tables), queries_(queries), resolver_(resolver), request_(request) {}

  /// CREATE TABLE ... AS.
  void create(Tables::Definition& definition, Relation query);
  void insert(Tables::Definition& definition, Relation query, const sql::Insert& syntax);
  /// Adds the targets to the plan.
  void finish();

 private:
  /// The queries that write the same columns of one table. They are merged, as by UNION ALL.
  struct Pending {
    TargetTable table;
    TargetTraits traits;
    /// Each has an attribute for each of the table's columns.
    std::vector<Relation> queries;
    bool must_keep_key = false;
  };

  TargetTraits check(ExternalTable& table);
  /// The query's versions, or nothing if it has none or the target does not take them.
  std::optional<Relation> versions_of(const sql::Query& query, const TargetTraits& traits);
  void add_query(Pending pending, Relation rows, const Tables::Definition& definition);
  Relation with_key(Pending& pending, Relation rows);
  NodeId for_appending(Pending& pending, const Relation& rows);

  Builder& builder_;
  Tables& tables_;
  Queries& queries_;
  TableResolver& resolver_;
  const Request& request_;
  std::vector<Pending> pending_;
};

}  // namespace widen::plan
