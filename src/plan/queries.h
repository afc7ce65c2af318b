#pragma once

#include <list>

#include "plan/binder.h"
#include "plan/tables.h"

namespace widen::plan {

/// Plans queries, and keeps the views that they can name.
class Queries {
 public:
  Queries(Builder& builder, Tables& tables) : builder_(builder), tables_(tables) {}

  /// It is planned at once, and every query that names it shares its nodes.
  void add_view(const sql::NamedQuery& view);
  /// For a query that has been planned already.
  void add_view(const sql::NamedQuery& view, const Relation& rows);
  bool has_view(const sql::Path& name) const;
  Relation plan(const sql::Query& query, Reading reading);

 private:
  /// A view or an entry of WITH. They form a chain, from the newest to the oldest that it can see.
  struct View {
    sql::NamedQuery syntax;
    View* earlier;
    std::string name;
    std::map<Reading, Relation> relations;
  };

  View* add_view(const sql::NamedQuery& view, View* scope);
  Relation read_view(View& view, Reading reading);
  Relation plan_query(const sql::Query& query, View* scope, Reading reading);
  Relation plan_select(const sql::Select& select, View* scope, Reading reading);
  Relation plan_from(const sql::Select& select, View* scope, Reading reading);
  Relation plan_table(const sql::TableReference& table, View* scope, Reading reading);
  Relation plan_named(const sql::Path& name, View* scope, Reading reading);

  Builder& builder_;
  Tables& tables_;
  std::list<View> views_;
  View* newest_view_ = nullptr;
};

}  // namespace widen::plan
