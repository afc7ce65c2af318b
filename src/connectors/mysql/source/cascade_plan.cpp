#include "connectors/mysql/source/cascade_plan.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace widen::mysql {
namespace {

using Action = ForeignKey::Action;
using Kind = CascadeStep::Kind;
using Names = std::vector<std::string>;

bool overlap(const Names& a, const Names& b) {
  return std::ranges::find_first_of(a, b, same_word) != a.end();
}

std::optional<Kind> kind_of(const ForeignKey& key, bool on_delete) {
  const Action action = on_delete ? key.on_delete : key.on_update;
  if (action == Action::None) return std::nullopt;
  return action == Action::SetNull ? Kind::SetNull : on_delete ? Kind::Delete : Kind::Update;
}

template <typename Predicate>
bool needs_column(const TableReader& reader, Predicate predicate) {
  const TableMapping& mapping = reader.mapping();
  for (size_t i = 0; i < mapping.columns.size(); ++i) {
    const ColumnMapping& column = mapping.columns[i];
    if (reader.table().needed[i] && column.origin == ColumnMapping::Origin::Column &&
        predicate(mapping.definition.columns[column.column])) {
      return true;
    }
  }
  return false;
}

/// Whether a needed column may be computed from these, perhaps by way of another.
bool computes_from(const TableReader& reader, const Names& names) {
  const auto mentions_one = [&](const ColumnDefinition& column) {
    return std::ranges::any_of(names, [&](const std::string& name) {
      return absl::StrContains(column.expression, quote_name(name));
    });
  };
  return std::ranges::any_of(reader.mapping().definition.columns, mentions_one) &&
         needs_column(reader, [](const ColumnDefinition& column) { return !column.expression.empty(); });
}

class Planner {
 public:
  Planner(const KeyGraph& graph, const std::vector<TableReader>& readers)
      : graph_(graph), readers_(readers) {}

  CascadePlan plan(const ForeignKey& key, bool on_delete) && {
    std::vector<size_t> first = steps_for(key, on_delete);
    return {std::make_shared<const CascadeSteps>(std::move(steps_)), std::move(first),
            reached_by(key, on_delete), std::move(obstacle_)};
  }

 private:
  using Visited = std::set<std::pair<const ForeignKey*, bool>>;

  static bool follows(const ForeignKey& next, const ForeignKey& key, Kind kind) {
    return next.parent == key.child && (kind == Kind::Delete || overlap(next.referenced, key.columns));
  }

  void reach(const ForeignKey& key, bool on_delete, Visited& visited, std::set<size_t>& reached) const {
    const std::optional<Kind> kind = kind_of(key, on_delete);
    if (!kind || !visited.emplace(&key, on_delete).second) return;
    const auto is_in_key = [&](const ColumnDefinition& column) {
      return overlap({column.name}, key.columns);
    };
    for (size_t i = 0; i < readers_.size(); ++i) {
      const TableReader& reader = readers_[i];
      if (reader.name() == key.child &&
          (kind == Kind::Delete || computes_from(reader, key.columns) || needs_column(reader, is_in_key)))
        reached.insert(i);
    }
    for (const ForeignKey& next : graph_.keys) {
      if (follows(next, key, *kind)) reach(next, kind == Kind::Delete, visited, reached);
    }
  }

  std::set<size_t> reached_by(const ForeignKey& key, bool on_delete) const {
    Visited visited;
    std::set<size_t> reached;
    reach(key, on_delete, visited, reached);
    return reached;
  }

  std::vector<size_t> steps_for(const ForeignKey& key, bool on_delete) {
    std::vector<size_t> steps;
    if (reached_by(key, on_delete).empty()) return steps;
    for (size_t table = 0; table < readers_.size(); ++table) {
      if (readers_[table].name() == key.child)
        steps.push_back(step_for(key, *kind_of(key, on_delete), table));
    }
    if (steps.empty())
      obstacle_ = fmt::format("it passes through {}, which no query reads", key.child.text());
    return steps;
  }

  size_t step_for(const ForeignKey& key, Kind kind, size_t table) {
    const auto [known, is_new] = numbers_.try_emplace({&key, kind, table}, steps_.size());
    const size_t number = known->second;
    if (!is_new) return number;
    const TableReader& reader = readers_[table];
    steps_.push_back({table, reader.number(), kind, stored_columns(reader, key.columns)});
    if (!reader.is_only_shard()) obstacle_ = fmt::format("{} has several shards", reader.table().name);
    if (kind != Kind::Delete && computes_from(reader, key.columns)) {
      obstacle_ = fmt::format("it may change a generated column of {}", key.child.text());
    }
    for (const ForeignKey& next : graph_.keys) {
      if (!follows(next, key, kind)) continue;
      for (const size_t step : steps_for(next, kind == Kind::Delete)) {
        steps_[number].next.push_back({stored_columns(reader, next.referenced), step});
        check_comparable(reader.table(), steps_[number].next.back().referenced, steps_[step]);
      }
    }
    return number;
  }

  std::vector<size_t> stored_columns(const TableReader& reader, const Names& names) {
    std::vector<size_t> columns;
    for (const std::string& name : names) {
      const std::optional<size_t> column = reader.mapping().declared_column(name);
      if (column && reader.table().needed[*column]) {
        columns.push_back(*column);
      } else {
        obstacle_ = fmt::format("no query reads the column {} of {}", name, reader.table().name);
      }
    }
    return columns;
  }

  void check_comparable(const SourceTable& parent, const std::vector<size_t>& referenced,
                        const CascadeStep& step) {
    const SourceTable& child = readers_[step.reader].table();
    for (size_t i = 0; i < std::min(referenced.size(), step.columns.size()); ++i) {
      const Field& a = parent.columns[referenced[i]];
      const Field& b = child.columns[step.columns[i]];
      if (a.type.same_values(b.type) || (a.type.is_integer() && b.type.is_integer())) continue;
      obstacle_ = fmt::format("{}.{} and {}.{} are declared with different types", parent.name, a.name,
                              child.name, b.name);
    }
  }

  const KeyGraph& graph_;
  const std::vector<TableReader>& readers_;
  CascadeSteps steps_;
  std::map<std::tuple<const ForeignKey*, Kind, size_t>, size_t> numbers_;
  std::string obstacle_;
};

}  // namespace

CascadePlan plan_cascade(const ForeignKey& key, bool on_delete, const KeyGraph& graph,
                         const std::vector<TableReader>& readers) {
  return Planner(graph, readers).plan(key, on_delete);
}

std::vector<size_t> columns_to_keep(const TableMapping& mapping, const std::vector<ForeignKey>& keys) {
  std::vector<size_t> columns;
  for (const ForeignKey& key : keys) {
    const bool changes_others =
        key.on_delete == Action::Cascade || (key.columns.size() > 1 && key.cascades());
    for (const std::string& name : key.columns) {
      const std::optional<size_t> column = mapping.declared_column(name);
      if (column && changes_others && mapping.settings.reads_binlog) columns.push_back(*column);
    }
  }
  return columns;
}

}  // namespace widen::mysql
