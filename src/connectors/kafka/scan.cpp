#include "connectors/kafka/scan.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <span>

namespace widen::kafka {
namespace {

std::map<int32_t, int64_t> read_specific_offsets(const Options& options, const std::string& name) {
  std::map<int32_t, int64_t> offsets;
  const std::string list = options.required(name);
  for (const absl::string_view entry : absl::StrSplit(list, ';', absl::SkipWhitespace())) {
    int32_t partition = 0;
    int64_t offset = 0;
    if (!RE2::FullMatch(std::string(entry), R"(\s*partition:\s*(\d+)\s*,\s*offset:\s*(\d+)\s*)", &partition,
                        &offset)) {
      throw UsageError(options.place(name), fmt::format("'{}' is not valid", name),
                       "Write it like 'partition:0,offset:42;partition:1,offset:300'.");
    }
    offsets[partition] = offset;
  }
  return offsets;
}

Bound read_bound(const Options& options, const std::string& prefix, const std::string& mode) {
  for (const auto& [option, its_mode] :
       {std::pair{"timestamp-millis", "timestamp"}, {"specific-offsets", "specific-offsets"}}) {
    if (mode == its_mode) {
      options.required(prefix + option);
    } else if (options.has(prefix + option) && !options.has(prefix + "mode")) {
      throw UsageError(options.place(prefix + option), "this option has no effect without its mode",
                       fmt::format("Add '{}mode' = '{}'.", prefix, its_mode));
    }
  }
  if (mode == "latest-offset") return {.mode = Bound::Mode::Latest};
  if (mode == "timestamp") {
    return {.mode = Bound::Mode::Timestamp,
            .epoch_millis = options.integer(prefix + "timestamp-millis", 0, 0, INT64_MAX)};
  }
  if (mode == "group-offsets") {
    options.required("properties.group.id");
    return {.mode = Bound::Mode::Group};
  }
  if (mode == "specific-offsets") {
    if (options.required("topic").find(';') != std::string::npos) {
      throw UsageError(options.place("topic"), "'specific-offsets' are for one topic",
                       "Declare a table for each.");
    }
    return {.mode = Bound::Mode::Specific,
            .offsets = read_specific_offsets(options, prefix + "specific-offsets")};
  }
  return {};
}

void read_topics(const Options& options, Scan& scan) {
  scan.topic_pattern = options.find("topic-pattern");
  if (!scan.topic_pattern) {
    scan.topics = absl::StrSplit(options.required("topic"), ';', absl::SkipWhitespace());
    for (std::string& topic : scan.topics) absl::StripAsciiWhitespace(&topic);
    if (scan.topics.empty()) throw UsageError(options.place("topic"), "'topic' is empty", "Name a topic.");
  } else if (options.has("topic") || !RE2(*scan.topic_pattern, RE2::Quiet).ok()) {
    throw UsageError(options.place("topic-pattern"), "'topic-pattern' is not valid",
                     "Give either a regular expression here, or 'topic'.");
  }
}

}  // namespace

Offsets Bound::resolve(Client& client, const std::vector<Partition>& partitions) const {
  const bool is_latest = mode == Mode::Latest || mode == Mode::Timestamp || otherwise_latest;
  Offsets result = client.offsets_at(partitions, is_latest ? RD_KAFKA_OFFSET_END : RD_KAFKA_OFFSET_BEGINNING);
  if (mode == Mode::Timestamp) {
    for (const auto& [partition, offset] : client.offsets_at(partitions, epoch_millis)) {
      if (offset >= 0) result[partition] = offset;
    }
  } else if (mode == Mode::Group) {
    const PartitionList list = client.committed(partitions);
    for (const auto& entry : std::span(list->elems, list->cnt)) {
      if (entry.offset >= 0) result[{entry.topic, entry.partition}] = entry.offset;
    }
  }
  for (const auto& [number, offset] : offsets) {
    const auto partition = std::ranges::find(partitions, number, &Partition::number);
    if (partition == partitions.end()) {
      throw RunError(
          fmt::format("'specific-offsets' names partition {}, which the topic does not have", number));
    }
    result[*partition] = offset;
  }
  return result;
}

std::vector<Partition> Scan::find_partitions(Client& client) const {
  std::map<std::string, int32_t> counts;
  if (topic_pattern) {
    const RE2 pattern(*topic_pattern);
    counts = client.topics();
    std::erase_if(counts, [&](const auto& topic) {
      return topic.first.starts_with("__") || !RE2::FullMatch(topic.first, pattern);
    });
  }
  for (const std::string& topic : topics) {
    counts.merge(client.topics(topic));
    if (counts.contains(topic)) continue;
    std::vector<std::string> names;
    for (const auto& [name, count] : client.topics()) names.push_back(name);
    const std::string nearest = suggest(topic, names);
    throw RunError(
        fmt::format("the Kafka topic {} does not exist. {}", excerpt(topic),
                    nearest.empty() ? "Create it, or wait for it with 'topic-pattern'." : nearest));
  }
  std::vector<Partition> partitions;
  for (const auto& [topic, count] : counts) {
    for (int32_t number = 0; number < count; ++number) {
      if (number == only_partition.value_or(number)) partitions.push_back({topic, number});
    }
  }
  return partitions;
}

void declare_scan_options(Options& options) {
  options.declare({"topic", "topic-pattern", "scan.startup.mode", "scan.startup.specific-offsets",
                   "scan.startup.timestamp-millis", "scan.bounded.mode", "scan.bounded.specific-offsets",
                   "scan.bounded.timestamp-millis", "scan.topic-partition-discovery.interval",
                   "scan.expired-offsets"});
}

Scan read_scan(const Options& options) {
  Scan scan{.discovery_interval =
                options.duration("scan.topic-partition-discovery.interval", std::chrono::seconds(10)),
            .skips_expired = options.choice("scan.expired-offsets", {"fail", "skip"}) == "skip"};
  read_topics(options, scan);
  if (const auto number = options.find(kOnlyPartition)) scan.only_partition = std::stoi(*number);
  const auto mode_of = [&](const std::string& prefix, const std::string& usual) {
    return options.choice(prefix + "mode",
                          {usual, "latest-offset", "group-offsets", "timestamp", "specific-offsets"});
  };
  scan.start = read_bound(options, "scan.startup.", mode_of("scan.startup.", "earliest-offset"));
  const std::string reset = options.choice("properties.auto.offset.reset", {"earliest", "latest", "none"});
  scan.start.otherwise_latest = scan.start.mode == Bound::Mode::Group && reset == "latest";

  const std::string end_mode = mode_of("scan.bounded.", "unbounded");
  scan.end = read_bound(options, "scan.bounded.", end_mode);
  scan.end->otherwise_latest = true;
  if (end_mode == "unbounded") scan.end.reset();
  return scan;
}

}  // namespace widen::kafka
