#include <prometheus/text_serializer.h>

#include <limits>

#include "status/documents.h"

namespace widen::status {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

class Metrics {
 public:
  prometheus::ClientMetric& add(const std::string& name, const std::string& help, MetricType type,
                                const Labels& labels = {}) {
    auto family = std::ranges::find(families_, "widen_" + name, &prometheus::MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {"widen_" + name, help, type});
    return family->metric.emplace_back(prometheus::ClientMetric{labels});
  }
  void counter(const std::string& name, const std::string& help, uint64_t value, const Labels& labels = {}) {
    add(name, help, MetricType::Counter, labels).counter.value = static_cast<double>(value);
  }
  template <typename Number>
  void gauge(const std::string& name, const std::string& help, Number value, const Labels& labels = {}) {
    add(name, help, MetricType::Gauge, labels).gauge.value = static_cast<double>(value);
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

void add_process(const Snapshot& now, Metrics& metrics) {
  metrics.gauge("build_info", "Always 1.", 1, {{"version", now.version}});
  metrics.gauge("start_time_seconds", "When the process started.",
                in_seconds(now.started.time_since_epoch()));
  metrics.gauge("healthy", "0 while delivery is stuck.", now.faults().empty());
  metrics.gauge("caught_up", "1 once all that the sources held at the start is in the targets.",
                now.is_caught_up);
  metrics.gauge("lag_seconds", "How far the targets are behind the sources.", now.lag_seconds());
  metrics.gauge("outages", "Servers that are being waited for.", now.outages.size());
  metrics.gauge("state_bytes", "The size of the state folder.", now.state_bytes.value_or(0));

  auto& commits = metrics.add("commit_duration_seconds", "Commits of rows.", MetricType::Histogram).histogram;
  commits = {now.commits.back(), now.commit_seconds};
  for (size_t i = 0; i < kCommitBuckets.size(); ++i)
    commits.bucket.push_back({now.commits[i], kCommitBuckets[i]});
  commits.bucket.push_back({now.commits.back(), std::numeric_limits<double>::infinity()});
}

void add_tables(const Snapshot& now, Metrics& metrics) {
  for (const auto& [name, source] : now.sources) {
    const Labels labels = {{"source", name}};
    metrics.counter("source_changes_total", "Changes read.", source.changes_read, labels);
    metrics.counter("source_bad_records_total", "Records set aside.", source.bad_records, labels);
    metrics.gauge("source_lag_seconds", "All that the source held this long ago is read.", source.lag_seconds,
                  labels);
  }
  for (const auto& [key, target] : now.targets) {
    const Labels labels = {{"target", key.first}, {"rebuild", key.second ? "true" : "false"}};
    metrics.counter("target_rows_total", "Rows written or deleted, confirmed or not.", target.rows_written,
                    labels);
    metrics.gauge("target_unconfirmed_bytes", "Output that the target has yet to confirm.",
                  target.unconfirmed_bytes, labels);
    metrics.gauge("target_waiting_seconds", "For how long it has had rows to confirm, and confirmed none.",
                  target.waiting_seconds, labels);
  }
}

void add_operators(const Snapshot& now, Metrics& metrics) {
  const Report& report = now.report;
  metrics.counter("repaired_rows_total", "Facts matched again after a dimension changed.",
                  report.repaired_rows);
  metrics.gauge("withheld_rows", "Rows on which an expression fails.", report.withheld_rows);
  for (const Snapshot::Node& node : now.nodes) {
    const auto join = report.joins.find(node.id);
    if (join == report.joins.end()) continue;
    const Labels labels = {{"dimension", node.step.subject}, {"node", std::to_string(node.id)}};
    metrics.gauge("join_facts", "Facts whose key is not NULL.", join->second.facts, labels);
    metrics.gauge("join_unmatched_facts", "Facts without a dimension row.", join->second.unmatched, labels);
    metrics.gauge("join_queued_facts", "Facts that wait for repair.", join->second.queued, labels);
  }
  for (const auto& [table, keys] : report.lookups) {
    for (const auto& [reason, count] : {std::pair("miss", keys.missed), {"refresh", keys.refreshed}})
      metrics.counter("lookup_keys_total", "Keys fetched.", count, {{"source", table}, {"reason", reason}});
  }
}

void add_verify(const Findings& found, Metrics& metrics) {
  uint64_t differences = 0;
  for (const Findings::Table& table : found.tables) differences += table.differences();
  metrics.gauge("verify_differences", "Rows that the last verify found missing, extra or different.",
                differences);
  metrics.gauge("verify_timestamp_seconds", "When the last verify ended.",
                in_seconds(found.ended.time_since_epoch()));
}

}  // namespace

std::string as_metrics(const Snapshot& snapshot) {
  Metrics metrics;
  add_process(snapshot, metrics);
  add_tables(snapshot, metrics);
  add_operators(snapshot, metrics);
  if (snapshot.last_verify) add_verify(*snapshot.last_verify, metrics);
  return metrics.text();
}

}  // namespace widen::status
