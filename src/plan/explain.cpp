#include "plan/explain.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "plan/expressions.h"

namespace widen::plan {
namespace {

std::string names(const Schema& schema, const Columns& columns) {
  return absl::StrJoin(columns, ", ", [&](std::string* out, size_t column) { *out += schema[column].name; });
}

/// A column that an earlier join brought in is named with its dimension, as in customer.city_id.
std::string qualified(const Plan& plan, NodeId id, size_t column) {
  for (;; id = plan.nodes[id].inputs[0]) {
    const Node& node = plan.nodes[id];
    const auto* join = std::get_if<Join>(&node.operation);
    if (join == nullptr) return node.columns[column].name;
    if (column < plan.nodes[node.inputs[0]].columns.size()) continue;
    return join->dimension_name.substr(join->dimension_name.rfind('.') + 1) + "." + node.columns[column].name;
  }
}

/// Names the columns of node `id` that `value` is made from.
std::string origin(const Plan& plan, NodeId id, const expr::Expr& value) {
  std::vector<std::string> read;
  const std::vector<bool> is_read = columns_read(value, plan.nodes[id].columns.size());
  for (size_t c = 0; c < is_read.size(); ++c) {
    if (is_read[c]) read.push_back(qualified(plan, id, c));
  }
  return read.empty() ? "a constant" : absl::StrJoin(read, " and ");
}

/// A computed column has no name of its own.
std::string origin(const Plan& plan, NodeId id, size_t column) {
  const Node& node = plan.nodes[id];
  const auto* compute = std::get_if<Compute>(&node.operation);
  return compute != nullptr ? origin(plan, node.inputs[0], *compute->values[column])
                            : node.columns[column].name;
}

bool has_step(const Node& node) {
  const auto* compute = std::get_if<Compute>(&node.operation);
  return compute == nullptr || compute->condition;
}

NodeId nearest_with_step(const Plan& plan, NodeId id) {
  while (!has_step(plan.nodes[id])) id = plan.nodes[id].inputs[0];
  return id;
}

struct Summary {
  const Plan& plan;
  const Node& node;

  std::string read_by(const expr::ExprPtr& value) const { return origin(plan, node.inputs[0], *value); }
  std::string list(const Columns& columns) const {
    const auto add = [&](std::string* out, size_t column) { *out += origin(plan, node.inputs[0], column); };
    return "(" + absl::StrJoin(columns, ", ", add) + ")";
  }
  Step reading(const std::string& action, size_t source, std::string_view more = "") const {
    const SourceTable& table = plan.sources[source].table;
    return {action, table.name,
            fmt::format("{}, {}{}", table.options.text("connector", ""),
                        table.key.empty() ? "a log" : "key " + names(table.columns, table.key), more)};
  }

  Step operator()(const Scan& scan) const { return reading("read", scan.source); }
  Step operator()(const Versions& versions) const {
    return reading("keep versions of", versions.source,
                   versions.time ? ", by its WATERMARK column" : ", by commit time");
  }
  Step operator()(const Cache& cache) const { return reading("fetch by key", cache.source); }
  Step operator()(const Compute& compute) const { return {"filter", "by " + read_by(compute.condition)}; }
  Step operator()(const Join& join) const {
    std::vector<std::string> pairs;
    for (size_t k = 0; k < join.fact_keys.size(); ++k)
      pairs.push_back(join.key_fields[k].name + " = " + read_by(join.fact_keys[k]));
    Step step{join.left_outer ? "left join" : "inner join", join.dimension_name, absl::StrJoin(pairs, ", ")};
    if (pairs.empty()) step.detail = "its one row";
    switch (join.kind) {
      case Join::Kind::Current:
        step.detail += ", always current";
        step.repairs = "a change repairs all facts of its key";
        break;
      case Join::Kind::AsOf:
        step.detail += ", as of " + read_by(join.fact_time);
        step.repairs = "a version repairs the facts in its interval";
        break;
      case Join::Kind::Range:
        step.detail += ", in the range of " + read_by(join.fact_time);
        step.repairs = "a change repairs the facts in its range";
        break;
      case Join::Kind::AtArrival:
        step.detail += ", as of arrival";
        step.repairs = "a change repairs nothing";
        break;
    }
    return step;
  }
  Step operator()(const Aggregate& aggregate) const { return {"group by", list(aggregate.keys)}; }
  Step operator()(const Windows& windows) const {
    const auto seconds = [](int64_t micros) { return static_cast<double>(micros) / kMicrosPerSecond; };
    return {"windows of", fmt::format("{}{} s", windows.cumulate ? "up to " : "", seconds(windows.size)),
            fmt::format("one each {} s", seconds(windows.step))};
  }
  Step operator()(const TopRow& top_row) const { return {"keep one row for each", list(top_row.partition)}; }
  Step operator()(const History& /*history*/) const { return {"give each version", "its interval"}; }
  Step operator()(const Union& /*branches*/) const { return {"union", "all"}; }
  Step operator()(const Hold& hold) const {
    return {"hold rows", hold.due ? "until the watermark passes" : "until the input ends"};
  }
};

/// A chain of joins is drawn as SQL has it: the facts, then each join, with its dimension below it.
class Tree {
 public:
  explicit Tree(const Plan& plan) : plan_(plan), is_drawn_(plan.nodes.size()) {}

  std::string draw(const Step& step, const std::string& indent) {
    std::string text =
        absl::StrCat(step.action, " ", step.subject, step.detail.empty() ? "" : " (" + step.detail + ")",
                     step.repairs.empty() ? "" : ": ", step.repairs, "\n");
    std::vector<Step> branches;
    for (size_t i = step.repairs.empty() ? 0 : 1; i < step.inputs.size(); ++i)
      add_chain(step.inputs[i], branches);
    for (const Step& branch : branches) {
      const bool is_last = &branch == &branches.back();
      text += indent + (is_last ? "└─ " : "├─ ") + draw(branch, indent + (is_last ? "   " : "│  "));
    }
    return text;
  }

 private:
  void add_chain(NodeId id, std::vector<Step>& branches) {
    Step step = *step_of(plan_, id);
    if (is_drawn_[id] && !step.inputs.empty())
      step = {step.action, step.subject, "shared with another branch"};
    is_drawn_[id] = true;
    if (!step.repairs.empty()) add_chain(step.inputs[0], branches);
    branches.push_back(std::move(step));
  }

  const Plan& plan_;
  std::vector<bool> is_drawn_;
};

}  // namespace

std::optional<Step> step_of(const Plan& plan, NodeId node) {
  const Node& planned = plan.nodes[node];
  if (!has_step(planned)) return std::nullopt;
  Step step = std::visit(Summary{plan, planned}, planned.operation);
  for (const NodeId input : planned.inputs) step.inputs.push_back(nearest_with_step(plan, input));
  return step;
}

Step step_of(const Plan& plan, const Target& target) {
  const TargetTable& table = target.table;
  const std::string key = table.hidden_key    ? "a hidden key"
                          : table.key.empty() ? "no key"
                                              : "key " + names(table.columns, table.key);
  return {.action = table.shadow == 0 ? "write" : "rebuild",
          .subject = table.name,
          .detail = table.options.text("connector", "") + ", " + key,
          .inputs = {nearest_with_step(plan, target.node)}};
}

std::string explain(const Plan& plan) {
  Tree tree(plan);
  std::string text;
  for (const Target& target : plan.targets) text += tree.draw(step_of(plan, target), "");
  return text;
}

}  // namespace widen::plan
