#include "cluster/sharing.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "connectors/kafka/scan.h"

namespace widen::cluster {
namespace {

[[noreturn]] void refuse(const ExternalTable& table, const std::string& cause, const std::string& fix) {
  throw UsageError(table.place, "a cluster cannot share this out: " + cause, fix);
}

std::string connector_of(const ExternalTable& table) { return table.options.required("connector"); }

bool is_in_kafka(const ExternalTable& table) { return connector_of(table).ends_with("kafka"); }

void check_source(const plan::Source& source) {
  const SourceTable& table = source.table;
  if (source.traits.on_demand) return;
  if (!is_in_kafka(table) || source.bootstrap) {
    refuse(table,
           fmt::format("{} is read from outside Kafka, and each partition would read it again", table.name),
           "Copy it to a topic with a single widen, as examples/cluster does, and read that.");
  }
  if (!table.origins.empty())
    refuse(table, fmt::format("the columns of {} would change at another time in each partition", table.name),
           "Declare them.");
  if (source.traits.finite)
    refuse(table, fmt::format("{} has an end, and a cluster has none", table.name),
           "Remove 'scan.bounded.mode'.");
}

size_t find_facts(const plan::Plan& plan) {
  std::optional<size_t> found;
  for (size_t number = 0; number < plan.sources.size(); ++number) {
    const plan::Source& source = plan.sources[number];
    check_source(source);
    if (source.rank > 0) continue;
    if (found) {
      refuse(source.table,
             fmt::format("both {} and {} are facts", plan.sources[*found].table.name, source.table.name),
             "Give each a file and a cluster of its own.");
    }
    found = number;
  }
  if (!found)
    refuse(plan.sources[0].table, "every table is also the dimension of a join, so each is needed whole",
           "Join the facts to other tables only.");
  const plan::Source& facts = plan.sources[*found];
  const kafka::Scan scan = kafka::read_scan(facts.table.options);
  if (scan.topics.size() != 1 || scan.topic_pattern)
    refuse(facts.table, fmt::format("{} may come from several topics", facts.table.name),
           "Name one, with 'topic'.");
  if (facts.order_column) {
    refuse(facts.table, "'order-column' is for a key whose changes may be in several partitions",
           "Have the topic partitioned by the key, and remove the option.");
  }
  return *found;
}

/// Only a target that goes by versions or by transactions can turn a former owner away.
void check_target(const TargetTable& table) {
  if (table.view)
    refuse(table, "the tables behind one view would have several writers", "Remove 'join-at' = 'query'.");
  const std::string connector = connector_of(table);
  const std::string guarantee =
      table.options.text("sink.delivery-guarantee", table.options.text("sink.semantic", "exactly-once"));
  if (connector == "clickhouse" || connector == "blackhole" || connector == "print" ||
      (is_in_kafka(table) && guarantee == "exactly-once"))
    return;
  refuse(table,
         fmt::format("a member that has lost its partition could overwrite newer rows of {}", table.name),
         "Write to ClickHouse, or to Kafka with 'exactly-once'. A single widen can copy a topic on.");
}

/// Whether each node has only the rows of one partition.
std::vector<bool> find_split(const plan::Plan& plan, size_t facts) {
  const SourceTable& table = plan.sources[facts].table;
  std::vector<bool> is_split;
  for (const plan::Node& node : plan.nodes) {
    const auto split = [&](plan::NodeId input) { return is_split[input]; };
    const bool has_facts = plan::source_of(node) == facts || std::ranges::any_of(node.inputs, split);
    if (has_facts && std::holds_alternative<plan::TopRow>(node.operation)) {
      refuse(table,
             fmt::format("{} keeps one row for each key, and a key's rows may be in several partitions",
                         node.place),
             fmt::format("If the topic is partitioned by that key, declare it as the PRIMARY KEY of {}.",
                         table.name));
    }
    if (has_facts && std::holds_alternative<plan::Hold>(node.operation)) {
      refuse(table, fmt::format("{} waits for a watermark, which each partition has for itself", node.place),
             "Write changes, with a format such as 'debezium-json', or write to a table with a key.");
    }
    if (has_facts && std::holds_alternative<plan::Union>(node.operation) &&
        !std::ranges::all_of(node.inputs, split))
      refuse(table, fmt::format("{} unites facts with rows that every partition has", node.place),
             "Write these to a table of their own.");
    is_split.push_back(has_facts);
  }
  return is_split;
}

}  // namespace

Sharing share_out(const upkeep::Fitted& fitted) {
  const plan::Plan& plan = fitted.pipeline.plan;
  Sharing sharing{find_facts(plan)};
  const SourceTable& facts = plan.sources[sharing.facts].table;
  if (plan.verify_interval.count() > 0)
    refuse(facts, "'verify.interval' compares whole tables, and a member has only a part",
           "Remove the setting.");
  const std::string format = facts.options.text("format", facts.options.text("value.format", ""));
  sharing.has_stray_deletes = !facts.key.empty() && (format == "canal-json" || format == "maxwell-json");

  const std::vector<bool> is_split = find_split(plan, sharing.facts);
  for (plan::NodeId id = 0; id < plan.nodes.size(); ++id) {
    if (is_split[id] && std::holds_alternative<plan::Aggregate>(plan.nodes[id].operation))
      sharing.rollups.push_back(id);
  }
  std::string text = std::to_string(sharing.rollups.size());
  for (size_t number = 0; number < plan.targets.size(); ++number) {
    check_target(plan.targets[number].table);
    sharing.is_shared.push_back(is_split[plan.targets[number].node]);
    const upkeep::TargetRecord& record = fitted.arrangement.manifest.targets[number];
    text += fmt::format(" {} {}", record.name, record.signature);
    for (const upkeep::ColumnRecord& column : record.columns)
      text += fmt::format(" {} {} {}", column.name, column.origin, column.type.name());
  }
  sharing.signature = XXH3_64bits(text.data(), text.size());
  return sharing;
}

}  // namespace widen::cluster
