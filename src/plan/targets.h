#pragma once

#include "plan/planner.h"
#include "plan/tables.h"

namespace widen::plan {

/// Collects what is written where, and ends each query in the nodes that its target needs.
class Targets {
 public:
  Targets(Builder& builder, Tables& tables, TableResolver& resolver, const Request& request)
      : builder_(builder), tables_(tables), resolver_(resolver), request_(request) {}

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
  Relation with_key(Pending& pending, Relation rows);
  NodeId for_appending(Pending& pending, const Relation& rows);

  Builder& builder_;
  Tables& tables_;
  TableResolver& resolver_;
  const Request& request_;
  std::vector<Pending> pending_;
};

}  // namespace widen::plan
