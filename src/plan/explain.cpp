// A plan as text for people.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "plan/plan.h"

namespace widen::plan {
namespace {

std::string names(const Schema& schema, const Columns& columns) {
  return absl::StrJoin(columns, ", ", [&](std::string* out, size_t column) { *out += schema[column].name; });
}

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
