#include "plan/queries.h"

#include <fmt/core.h>

#include <algorithm>

#include "plan/joins.h"
#include "plan/select.h"
#include "plan/union.h"
#include "plan/windows.h"

namespace widen::plan {

void Queries::add_view(const sql::NamedQuery& view) { newest_view_ = add_view(view, newest_view_); }

void Queries::add_view(const sql::NamedQuery& view, const Relation& rows) {
  newest_view_ = &views_.emplace_back(View{view, newest_view_, dotted(view.name), {{Reading::Rows, rows}}});
}

Queries::View* Queries::add_view(const sql::NamedQuery& view, View* scope) {
  View& added = views_.emplace_back(View{view, scope, dotted(view.name)});
  read_view(added, Reading::Rows);
  return &added;
}

bool Queries::has_view(const sql::Path& name) const {
  const View* view = newest_view_;
  const std::string wanted = dotted(name);
  while (view != nullptr && view->name != wanted) view = view->earlier;
  return view != nullptr;
}

Relation Queries::plan(const sql::Query& query, Reading reading) {
  Relation relation = plan_query(query, newest_view_, reading);
  require_filtered_ranks(relation);
  return relation;
}

Relation Queries::read_view(View& view, Reading reading) {
  if (view.relations.contains(reading)) return view.relations.at(reading);
  Relation relation = plan_query(*view.syntax.query, view.earlier, reading);
  const std::vector<sql::Name>& names = view.syntax.columns;
  if (!names.empty() && names.size() != relation.attributes.size()) {
    throw UsageError(names[0].place,
                     fmt::format("{} names for {} columns", names.size(), relation.attributes.size()),
                     "Give one name for each column of the query.");
  }
  for (size_t i = 0; i < names.size(); ++i) relation.attributes[i].name = names[i].text;
  if (relation.asked_key.empty()) view.relations[reading] = relation;
  return relation;
}

Relation Queries::plan_query(const sql::Query& query, View* scope, Reading reading) {
  for (const sql::NamedQuery& entry : query.with) scope = add_view(entry, scope);
  if (query.selects.size() == 1) return plan_select(query.selects[0], scope, reading);
  if (reading == Reading::Versions) refuse_versions(query.place, "UNION ALL");
  std::vector<Relation> branches;
  std::vector<Place> places;
  for (const sql::Select& select : query.selects) {
    branches.push_back(plan_select(select, scope, reading));
    places.push_back(select.place);
  }
  return union_all(builder_, branches, places);
}

Relation Queries::plan_select(const sql::Select& select, View* scope, Reading reading) {
  // Under ROW_NUMBER(), the versions are the input's own rows.
  return apply_select(builder_,
                      plan_from(select, scope, row_number_of(select) != nullptr ? Reading::Rows : reading),
                      select, reading);
}

Relation Queries::plan_from(const sql::Select& select, View* scope, Reading reading) {
  if (select.from.as_of) {
    throw UsageError(
        select.from.as_of->place, "FOR SYSTEM_TIME AS OF belongs on the right of a JOIN",
        "For a table as it was, read it FOR SYSTEM_TIME ALL, and filter on valid_from and valid_to.");
  }
  Relation relation = plan_table(select.from, scope, reading);
  for (const sql::Join& syntax : select.joins) {
    if (reading == Reading::Versions) refuse_versions(syntax.table.place, "a join");
    const ExprPtr as_of = syntax.table.as_of
                              ? Binder(builder_, relation, Binder::Clock::Allowed).bind(*syntax.table.as_of)
                              : nullptr;
    const bool is_event_time = as_of && !same(as_of, relation.arrival);
    Relation dimension = plan_table(syntax.table, scope, is_event_time ? Reading::Versions : Reading::Rows);
    relation = join(builder_, std::move(relation), std::move(dimension), syntax, as_of);
  }
  return relation;
}

Relation Queries::plan_table(const sql::TableReference& table, View* scope, Reading reading) {
  if (reading == Reading::Versions && (table.all_versions || table.window)) {
    refuse_versions(table.place, table.window ? "a window" : "FOR SYSTEM_TIME ALL");
  }
  if (table.all_versions) reading = Reading::Versions;
  Relation relation =
      table.subquery ? plan_query(*table.subquery, scope, reading) : plan_named(table.name, scope, reading);
  if (table.all_versions) relation = history(builder_, std::move(relation), table.place);
  if (table.window) {
    const sql::WindowFunction& window = *table.window;
    const ExprPtr time = Binder(builder_, relation)
                             .bind({.kind = sql::Expression::Kind::Column, .path = {window.time_column}});
    relation =
        add_windows(builder_, std::move(relation), time,
                    read_windows(builder_, window.function, window.intervals), window.time_column.place);
    for (const auto& [name, value] : {std::pair("window_start", relation.window_start),
                                      {"window_end", relation.window_end},
                                      {"window_time", relation.window_time}}) {
      std::erase_if(relation.attributes,
                    [&name = name](const Attribute& attribute) { return attribute.name == name; });
      relation.attributes.push_back({name, {}, value});
    }
  }

  std::vector<std::string> qualifier;
  for (const sql::Name& part : table.alias ? sql::Path{*table.alias} : table.name)
    qualifier.push_back(part.text);
  for (Attribute& attribute : relation.attributes) attribute.qualifier = qualifier;
  if (relation.key && table.alias) {
    for (KeyPart& part : *relation.key) {
      const auto carrier = std::ranges::find_if(relation.attributes,
                                                [&](const Attribute& a) { return part.is_kept_by(a.value); });
      if (carrier != relation.attributes.end()) part.name = table.alias->text + "." + carrier->name;
    }
  }
  return relation;
}

Relation Queries::plan_named(const sql::Path& name, View* scope, Reading reading) {
  const std::string wanted = dotted(name);
  std::vector<View*> views;
  std::vector<std::string> names;
  for (View* view = scope; view != nullptr; view = view->earlier) {
    if (view->name == wanted) return read_view(*view, reading);
    views.push_back(view);
    names.push_back(view->name);
  }
  const std::optional<size_t> index = find_name(names, wanted);
  if (index && !tables_.is_declared(name)) return read_view(*views[*index], reading);
  return tables_.read(tables_.find(name, names), reading, name.front().place);
}

}  // namespace widen::plan
