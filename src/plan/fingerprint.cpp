// A plan as a canonical text, for telling whether stored state fits it.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "plan/plan.h"

namespace widen::plan {
namespace {

std::string names(const Schema& schema, const Columns& columns) {
  return absl::StrJoin(columns, ", ", [&](std::string* out, size_t column) { *out += schema[column].name; });
}

std::string text_of(const expr::ExprPtr& value) { return value ? expr::describe(*value) : "-"; }

std::string text_of(const std::optional<Join::Bound>& bound) {
  return bound ? fmt::format("{}/{:d}{:d}", bound->column, bound->inclusive, bound->open_if_null) : "-";
}

std::string text_of(const std::optional<size_t>& column) { return column ? std::to_string(*column) : "-"; }

std::string text_of(const Columns& columns) { return absl::StrJoin(columns, ","); }

/// All that a node's stored state depends on. This text is stored, so it is part of the state's format.
struct Meaning {
  const Plan& plan;
  const Node& node;

  std::string table(size_t number) const {
    const Source& source = plan.sources[number];
    std::string text = fmt::format("{} key {} order {}", source.table.name, text_of(source.table.key),
                                   text_of(source.order_column));
    for (size_t c = 0; c < source.table.columns.size(); ++c) {
      if (node.needed[c])
        absl::StrAppend(&text, " ", source.table.columns[c].name, ":", source.table.metadata_keys[c]);
    }
    return text;
  }

  std::string operator()(const Scan& scan) const {
    return fmt::format("scan {} stored {:d}", table(scan.source), node.fetched || !node.append_only);
  }
  std::string operator()(const Versions& versions) const {
    return fmt::format("versions {} {} {}", table(versions.source), text_of(versions.time),
                       versions.zone.value_or(Zone()).name());
  }
  std::string operator()(const Cache& cache) const {
    return fmt::format("cache {} {:d}", table(cache.source), cache.all_versions);
  }
  std::string operator()(const Compute& compute) const {
    std::string text = "compute " + text_of(compute.condition);
    for (size_t c = 0; c < compute.values.size(); ++c) {
      if (node.needed[c]) absl::StrAppend(&text, " ", text_of(compute.values[c]));
    }
    return text;
  }
  std::string operator()(const Join& join) const {
    std::string text = fmt::format("join {} {:d} {:d} {} {} {} {} {} {}", static_cast<int>(join.kind),
                                   join.left_outer, join.first_version_extends, text_of(join.dimension_keys),
                                   text_of(join.from), text_of(join.to), text_of(join.deleted),
                                   text_of(join.fact_time), text_of(join.condition));
    for (const expr::ExprPtr& key : join.fact_keys) absl::StrAppend(&text, " ", text_of(key));
    return text;
  }
  std::string operator()(const Aggregate& aggregate) const {
    std::string text = "aggregate " + text_of(aggregate.keys);
    for (const Aggregate::Call& call : aggregate.calls)
      text +=
          fmt::format(" {}/{}/{:d}", static_cast<int>(call.function), text_of(call.argument), call.distinct);
    return text;
  }
  std::string operator()(const Windows& w) const {
    return fmt::format("windows {} {} {} {} {:d}", w.time, w.size, w.step, w.offset, w.cumulate);
  }
  std::string operator()(const TopRow& top_row) const {
    std::string text = "top " + text_of(top_row.partition);
    for (const TopRow::Order& order : top_row.order)
      text += fmt::format(" {}/{:d}{:d}", order.column, order.descending, order.nulls_first);
    return text;
  }
  std::string operator()(const History& history) const {
    return fmt::format("history {} {}", text_of(history.key), history.time);
  }
  std::string operator()(const Union& /*branches*/) const { return "union"; }
  std::string operator()(const Hold& hold) const {
    return fmt::format("hold {} {:d}", text_of(hold.due), hold.is_released);
  }
};

}  // namespace

std::string fingerprint(const Plan& plan) {
  std::string text = "zone " + plan.sources.front().table.zone.name() + "\n";
  for (const Node& node : plan.nodes) {
    absl::StrAppend(&text, std::visit(Meaning{plan, node}, node.operation), " of ", text_of(node.inputs),
                    " gives");
    for (size_t c = 0; c < node.columns.size(); ++c) {
      if (node.needed[c]) absl::StrAppend(&text, " ", c, ":", node.columns[c].type.name());
    }
    text += "\n";
  }
  for (const Target& target : plan.targets) {
    const Schema& columns = target.table.columns;
    text += fmt::format("target {} of {} ({}) key {}\n", target.table.name, target.node,
                        names(columns, column_range(0, columns.size())), text_of(target.table.key));
  }
  return text;
}

}  // namespace widen::plan
