#include "connectors/kafka/connector.h"

#include "connectors/kafka/kafka_source.h"
#include "connectors/kafka/kafka_target.h"
#include "connectors/kafka/message_decoder.h"
#include "connectors/kafka/scan.h"
#include "connectors/kafka/topic_tables.h"

namespace widen::kafka {
namespace {

class KafkaConnector final : public Connector {
 public:
  explicit KafkaConnector(bool upserts) : upserts_(upserts) {}

  void describe(ExternalTable& table) override {
    check_options(table);
    if (upserts_ || !describes_itself(read_value_format(table.options))) return Connector::describe(table);
    history_at(table, read_position(table.position)).describe(table);
  }

  SourceTraits check_source(ExternalTable& table) override {
    check_options(table);
    const MessageShape shape = read_shape(table, upserts_);
    check_decoding(table, shape.value_format, kMetadataKeys);
    const bool has_changes = upserts_ || shape.value_format.is_changelog();
    return {.finite = read_scan(table.options).end.has_value(),
            .has_deletes = has_changes,
            .has_commit_times = has_changes,
            .ignores_parse_errors = shape.value_format.ignores_parse_errors ||
                                    (shape.key_format && shape.key_format->ignores_parse_errors),
            .is_sharded = shape.value_format.is_changelog()};
  }

  TargetTraits check_target(ExternalTable& table) override {
    check_options(table);
    return {.takes_changes = upserts_ || read_value_format(table.options).is_changelog(),
            .needs_key = upserts_};
  }

  std::vector<SourceGroup> make_sources(const std::vector<SourceTable>& tables) override {
    std::vector<SourceGroup> groups;
    for (size_t i = 0; i < tables.size(); ++i) groups.push_back({make_source(tables[i], upserts_), {i}});
    return groups;
  }

  std::unique_ptr<Target> make_target(const TargetTable& table) override {
    return make_kafka_target(table, upserts_);
  }

 private:
  /// One table may be both read and written, so it takes the options of both.
  void check_options(ExternalTable& table) const {
    Options& options = table.options;
    options.declare({"connector", "properties.bootstrap.servers", "properties.group.id", "properties.*"});
    declare_scan_options(options);
    declare_sink_options(options);
    declare_shape_options(options, upserts_);
    declare_schema_options(options);
    options.declare({"schema.accepted-changes"});
    options.declare_ignored({"scan.parallelism", "scan.watermark.*", "sink.parallelism",
                             "sink.buffer-flush.*", "sink.transaction-naming-strategy"});
    options.check_names();
    read_properties(table);
  }

  bool upserts_;
};

}  // namespace

std::unique_ptr<Connector> make_connector() { return std::make_unique<KafkaConnector>(false); }

std::unique_ptr<Connector> make_upsert_connector() { return std::make_unique<KafkaConnector>(true); }

}  // namespace widen::kafka
