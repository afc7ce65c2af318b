// Each delivery is a transaction that also commits the version of its last step, as the offset of a consumer
// group named after the writer. After a crash, starting transactions under the same id settles the one that
// was open; the group then tells which steps the topic has, and those are not sent again.
#include "connectors/kafka/kafka_target.h"

#include <fmt/core.h>

#include "connectors/kafka/client.h"
#include "connectors/kafka/latest_values.h"
#include "connectors/kafka/message_encoder.h"
#include "data/log.h"

namespace widen::kafka {
namespace {

/// A transaction ends at the first step past this, so that it stays far from its timeout.
constexpr size_t kMessagesPerTransaction = 500'000;

const Properties kProducerDefaults = {
    {"enable.idempotence", "true"},
    {"partitioner", "murmur2_random"},  // as Java's client, so that other writers of a key meet it
    {"compression.type", "lz4"},
    {"delivery.report.only.error", "true"},
    {"queue.buffering.max.kbytes", "65536"},
    {"message.timeout.ms", "60000"},
};

class KafkaTarget final : public Target {
 public:
  KafkaTarget(const TargetTable& table, const MessageShape& shape)
      : table_(table),
        topic_name_(table.options.required("topic")),
        id_prefix_(table.options.text("sink.transactional-id-prefix", "widen")),
        upserts_(shape.upserts),
        properties_(read_properties(table)),
        encoder_(table, shape) {
    const Options& options = table.options;
    if (topic_name_.empty() || topic_name_.find(';') != std::string::npos) {
      throw UsageError(options.place("topic"), "a target writes one topic", "Name just one.");
    }
    const std::string guarantee = options.has("sink.semantic") ? "sink.semantic" : "sink.delivery-guarantee";
    is_transactional_ =
        options.choice(guarantee, {"exactly-once", "at-least-once", "none"}) == "exactly-once";
    const bool has_changes = upserts_ || shape.value_format.is_changelog();
    const std::string partitioner = options.choice("sink.partitioner", {"default", "fixed", "round-robin"});
    takes_turns_ = partitioner == "round-robin";
    if (takes_turns_ && has_changes) {
      throw UsageError(options.place("sink.partitioner"),
                       "'round-robin' would let a row's changes overtake each other", "Remove the option.");
    }
    if (partitioner == "fixed" || (has_changes && !encoder_.has_keys())) partition_ = 0;
  }

  std::vector<size_t> old_columns() const override { return encoder_.old_columns(); }

  void check() override {
    if (!Client(RD_KAFKA_CONSUMER, properties_, {}).topics(topic_name_).contains(topic_name_)) {
      log::info("the topic {} does not exist yet, and will be created", topic_name_);
    }
  }

  void open(const Writer& writer) override {
    topic_.reset();
    id_ = fmt::format("{}-{}-{}", id_prefix_, table_.name, writer.state_id);
    Properties reading = properties_;
    reading["group.id"] = id_;
    reading["isolation.level"] = "read_committed";
    Client reader(RD_KAFKA_CONSUMER, reading, {{"enable.auto.commit", "false"}});
    find_or_create_topic(reader, writer);

    Properties defaults = kProducerDefaults;
    if (is_transactional_) {
      defaults["transactional.id"] = id_;
      defaults.erase("message.timeout.ms");  // the transaction's timeout serves
    }
    producer_.emplace(RD_KAFKA_PRODUCER, properties_, defaults);
    topic_.reset(rd_kafka_topic_new(producer_->handle(), topic_name_.c_str(), nullptr));
    producer_->topics(topic_name_);  // connects at once; librdkafka's own timers would take a second
    if (!is_transactional_) return;
    producer_->start_transactions();
    sent_version_ = std::max<int64_t>(reader.committed({{topic_name_, 0}})->elems[0].offset, 0);
    // Versions rise while widen runs, so only the first look can tell a restored state.
    if (!std::exchange(was_opened_, true) && sent_version_ > 0) {
      claim_table(table_.name,
                  Ownership{writer.state_id, false, std::max(sent_version_, writer.confirmed_version)},
                  writer);
    }
  }

  std::string deliver(std::span<const TargetChanges> steps) override {
    size_t unconfirmed = 0;
    for (const TargetChanges& step : steps) {
      if (step.version <= sent_version_) continue;
      for_each_change(step, [&](RowRef before, RowRef after) {
        if (unconfirmed++ == 0) begin();
        send(encoder_.encode(before, after));
      });
      if (unconfirmed >= kMessagesPerTransaction || (unconfirmed > 0 && &step == &steps.back())) {
        commit(step.version);
        unconfirmed = 0;
      }
    }
    return "";
  }

  uint64_t highest_version() override { return sent_version_; }

  /// Any other topic forgets rows as they age. A message's own time is not that of the column exactly.
  Abilities abilities() override {
    return {
        .reads = upserts_ && std::ranges::count(table_.metadata_keys, "") == std::ssize(table_.metadata_keys),
        .is_shared = true};
  }

  void read_rows(const BatchVisitor& visit) override { read_latest_values(table_, visit); }

 private:
  void find_or_create_topic(Client& client, const Writer& writer) {
    if (!client.topics(topic_name_).contains(topic_name_)) claim_table(table_.name, std::nullopt, writer);
    // Retention by time would drop the rows that rarely change.
    partition_count_ = client.find_or_create_topic(
        topic_name_, -1, upserts_ ? Properties{{"cleanup.policy", "compact"}} : Properties());
  }

  void begin() {
    if (is_transactional_) producer_->begin_transaction();
  }

  void send(const OutgoingMessage& message) {
    if (takes_turns_) partition_ = (partition_ + 1) % partition_count_;
    producer_->produce(topic_, partition_, message.key, message.value, message.epoch_millis);
  }

  void commit(uint64_t version) {
    rd_kafka_t* handle = producer_->handle();
    producer_->flush();
    if (is_transactional_) {
      const Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy> group(
          rd_kafka_consumer_group_metadata_new(id_.c_str()));
      const PartitionList mark = to_list({{{topic_name_, 0}, static_cast<int64_t>(version)}});
      producer_->check(Error(rd_kafka_send_offsets_to_transaction(handle, mark.get(), group.get(),
                                                                  kTransactionCallMillis)),
                       "commit");
      producer_->commit_transaction();
    }
    sent_version_ = version;
  }

  TargetTable table_;
  std::string topic_name_;
  std::string id_prefix_;
  bool upserts_;
  bool is_transactional_ = true;
  bool takes_turns_ = false;
  int32_t partition_ = RD_KAFKA_PARTITION_UA;
  int32_t partition_count_ = 1;
  Properties properties_;
  MessageEncoder encoder_;

  /// Of the transactions and of the group.
  std::string id_;
  bool was_opened_ = false;
  /// Of the last step that the topic is known to have.
  uint64_t sent_version_ = 0;
  std::optional<Client> producer_;
  Topic topic_;
};

}  // namespace

void declare_sink_options(Options& options) {
  options.declare(
      {"sink.delivery-guarantee", "sink.semantic", "sink.transactional-id-prefix", "sink.partitioner"});
}

std::unique_ptr<Target> make_kafka_target(const TargetTable& table, bool upserts) {
  return std::make_unique<KafkaTarget>(table, read_shape(table, upserts));
}

}  // namespace widen::kafka
