// A plan as text: for people, and for telling whether stored state fits it.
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

/// A node's line in the tree, or "" if it is not worth one.
struct Summary {
  const Plan& plan;
  const Node& node;

  const Schema& input(size_t number = 0) const { return plan.nodes[node.inputs[number]].columns; }
  std::string table(size_t number) const {
    const SourceTable& table = plan.sources[number].table;
    return fmt::format("{} ({}, {})", table.name, table.options.text("connector", ""),
                       table.key.empty() ? "a log" : "key " + names(table.columns, table.key));
  }

  std::string operator()(const Scan& scan) const { return "read " + table(scan.source); }
  std::string operator()(const Versions& versions) const {
    return fmt::format("keep the versions of {}, by {}", table(versions.source),
                       versions.time ? "its WATERMARK column" : "commit time");
  }
  std::string operator()(const Cache& cache) const {
    return "fetch by key, and refresh, " + table(cache.source);
  }
  std::string operator()(const Compute& compute) const { return compute.condition ? "filter" : ""; }
  std::string operator()(const Join& join) const {
    constexpr std::array kRepairs = {"always current: a change repairs all facts of its key",
                                     "as of event time: a version repairs the facts in its interval",
                                     "by range: a change repairs the facts in its range",
                                     "as of arrival: a change repairs nothing"};
    return fmt::format("{} join {}, {}", join.left_outer ? "left" : "inner", join.dimension_name,
                       kRepairs[static_cast<size_t>(join.kind)]);
  }
  std::string operator()(const Aggregate& aggregate) const {
    return fmt::format("group by ({})", names(input(), aggregate.keys));
  }
  std::string operator()(const Windows& windows) const {
    const auto seconds = [](int64_t micros) { return static_cast<double>(micros) / kMicrosPerSecond; };
    return fmt::format("windows of {}{} s, one each {} s", windows.cumulate ? "up to " : "",
                       seconds(windows.size), seconds(windows.step));
  }
  std::string operator()(const TopRow& top_row) const {
    return fmt::format("keep one row for each ({})", names(input(), top_row.partition));
  }
  std::string operator()(const History& /*history*/) const { return "give each version its interval"; }
  std::string operator()(const Union& /*branches*/) const { return "union all"; }
  std::string operator()(const Hold& hold) const {
    return hold.due ? "hold rows until the watermark passes" : "hold rows until the input ends";
  }
};

void draw(const Plan& plan, NodeId id, const std::string& indent, bool is_last, std::vector<bool>& is_drawn,
          std::string& out) {
  const Node& node = plan.nodes[id];
  const std::string line = std::visit(Summary{plan, node}, node.operation);
  if (line.empty()) return draw(plan, node.inputs[0], indent, is_last, is_drawn, out);
  const bool is_repeat = is_drawn[id] && !node.inputs.empty();
  absl::StrAppend(&out, indent, is_last ? "└─ " : "├─ ", line, is_repeat ? " (shared, as above)\n" : "\n");
  is_drawn[id] = true;
  for (size_t i = 0; !is_repeat && i < node.inputs.size(); ++i) {
    draw(plan, node.inputs[i], indent + (is_last ? "   " : "│  "), i + 1 == node.inputs.size(), is_drawn,
         out);
  }
}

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

std::string explain(const Plan& plan) {
  std::string out;
  std::vector<bool> is_drawn(plan.nodes.size());
  for (const Target& target : plan.targets) {
    const TargetTable& table = target.table;
    const std::string key = table.hidden_key    ? "a hidden key"
                            : table.key.empty() ? "no key"
                                                : "key " + names(table.columns, table.key);
    out += fmt::format("write {} ({}, {})\n", table.name, table.options.text("connector", ""), key);
    draw(plan, target.node, "", true, is_drawn, out);
  }
  return out;
}

}  // namespace widen::plan
