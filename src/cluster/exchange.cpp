// A message is a step as the outbox stores it. Its version is the number of a rollup, and its rows are those
// that the rollup loses and gains, in the columns that it reads. The number after the last stands for deleted
// keys.
#include "cluster/exchange.h"

#include <fmt/core.h>

#include "connectors/kafka/consumer.h"
#include "runtime/target_changes.h"
#include "upkeep/checking/row_keys.h"

namespace widen::cluster {
namespace {

plan::Columns columns_read(const plan::Aggregate& aggregate) {
  plan::Columns columns = aggregate.keys;
  for (const plan::Aggregate::Call& call : aggregate.calls) {
    if (call.argument) columns.push_back(*call.argument);
  }
  return columns;
}

/// The inverse of select_columns().
Batch spread(const Batch& rows, const plan::Columns& columns, size_t width) {
  if (rows.rows == 0) return {};
  Batch wide{std::vector<ColumnPtr>(width), rows.rows};
  for (size_t i = 0; i < columns.size(); ++i) wide.columns[columns[i]] = rows.columns[i];
  return wide;
}

/// The rows for each partition. The one group of a rollup without keys is in the first.
std::vector<Batch> by_partition(const Batch& rows, const plan::Aggregate& aggregate, int32_t partitions) {
  std::vector<Batch> parts(partitions);
  if (rows.rows == 0) return parts;
  std::vector<Selection> selections(partitions);
  const Buffer<uint64_t> hashes = aggregate.keys.empty()
                                      ? Buffer<uint64_t>(rows.rows, 0)
                                      : upkeep::hashes_of(encode_rows(select_columns(rows, aggregate.keys)));
  for (uint32_t row = 0; row < rows.rows; ++row) selections[hashes[row] % partitions].push_back(row);
  const Batch narrow = select_columns(rows, columns_read(aggregate));
  for (int32_t partition = 0; partition < partitions; ++partition)
    parts[partition] = take(narrow, selections[partition]);
  return parts;
}

class ExchangeReader final : public Source {
 public:
  ExchangeReader(const Topics& topics, int32_t partition, std::function<void(std::string_view)> receive)
      : topics_(topics), partition_{topics.repartition, partition}, receive_(std::move(receive)) {}

  std::string name() const override { return partition_.name(); }
  void check() override {}

  void start(const std::string& position) override {
    consumer_.emplace(topics_.properties);
    const int64_t next = std::stoll("0" + position);
    if (consumer_->client().offsets_at({partition_}, RD_KAFKA_OFFSET_BEGINNING).at(partition_) > next) {
      throw RunError(
          fmt::format("rows in {} have expired before they were read, so its rollups cannot be right.\n"
                      "  Start a cluster of another name that writes other tables.",
                      name()));
    }
    consumer_->assign({{partition_, next}});
  }

  SourceBatch poll(std::chrono::milliseconds patience) override {
    constexpr size_t kEnoughBytes = size_t{1} << 20;
    SourceBatch batch;
    auto messages = std::make_shared<std::vector<Buffer<char>>>();
    for (size_t bytes = 0; bytes < kEnoughBytes; patience = {}) {
      const kafka::Message message = consumer_->next(patience);
      if (!message) break;
      is_at_end_ = kafka::is_end(*message);
      batch.position = std::to_string(message->offset + (is_at_end_ ? 0 : 1));
      if (!is_at_end_)
        messages->emplace_back().append(
            std::string_view(static_cast<const char*>(message->payload), message->len));
      bytes += is_at_end_ ? 0 : message->len;
    }
    // Once its queue was full, librdkafka fetches again only after a second, or after another request.
    if (batch.position.empty() && !is_at_end_)
      consumer_->client().offsets_at({partition_}, RD_KAFKA_OFFSET_END);
    batch.caught_up = is_at_end_;
    batch.complete = [this, messages](std::vector<TableChanges>& /*tables*/, const ScanRows& /*scan*/,
                                      const FindRows& /*find*/) {
      for (const Buffer<char>& message : *messages) receive_({message.data(), message.size()});
    };
    return batch;
  }

 private:
  const Topics& topics_;
  kafka::Partition partition_;
  std::function<void(std::string_view)> receive_;
  std::optional<kafka::Consumer> consumer_;
  bool is_at_end_ = false;
};

}  // namespace

Exchange::Exchange(const plan::Plan& plan, const Sharing& sharing, const Topics& topics, int32_t partition,
                   PartitionLog& log, Engine& engine, Store& store)
    : Durable(store),
      plan_(plan),
      sharing_(sharing),
      partitions_(topics.partitions),
      partition_(partition),
      log_(log),
      engine_(engine) {
  for (size_t rollup = 0; rollup < sharing.rollups.size(); ++rollup) {
    engine.graph().divert(
        sharing.rollups[rollup],
        {[this, rollup](const Delta& delta) { send_to_groups(rollup, delta); }, partition == 0});
  }
}

void Exchange::send_to_groups(size_t rollup, const Delta& delta) {
  const auto& aggregate = std::get<plan::Aggregate>(plan_.nodes[sharing_.rollups[rollup]].operation);
  const std::vector<Batch> removed = by_partition(delta.removed.batch, aggregate, partitions_);
  const std::vector<Batch> added = by_partition(delta.added.batch, aggregate, partitions_);
  for (int32_t partition = 0; partition < partitions_; ++partition)
    send(partition, {.deleted = removed[partition], .written = added[partition], .version = rollup});
}

void Exchange::pass_on_stray_deletes(const SourceChanges& changes) {
  Selection deletes;
  for (uint32_t row = 0; row < changes.rows.rows; ++row) {
    if (changes.kinds[row] == ChangeKind::Delete) deletes.push_back(row);
  }
  if (deletes.empty()) return;
  const plan::Columns& key = plan_.sources[sharing_.facts].table.key;
  const Batch keys = take(select_columns(changes.rows, key), deletes);
  const Batch stored = engine_.graph().current_rows(sharing_.facts, keys);
  Selection strays;
  for (uint32_t row = 0; row < keys.rows; ++row) {
    if (stored[key[0]].is_null(row)) strays.push_back(row);
  }
  for (int32_t partition = 0; partition < partitions_; ++partition) {
    if (partition != partition_)
      send(partition, {.deleted = take(keys, strays), .version = sharing_.rollups.size()});
  }
}

void Exchange::send(int32_t partition, const TargetChanges& message) {
  if (message.deleted.rows + message.written.rows == 0) return;
  store().add_unsaved_bytes(unsaved_.emplace_back(partition, encode_step(message)).second.size());
}

void Exchange::save(Transaction& /*transaction*/) {
  for (auto& [partition, message] : std::exchange(unsaved_, {})) log_.send(partition, std::move(message));
}

void Exchange::receive(std::string_view message) {
  const TargetChanges rows = decode_step(message);
  Graph& graph = engine_.graph();
  if (rows.version == sharing_.rollups.size()) {
    const Batch stored = graph.current_rows(sharing_.facts, rows.deleted);
    Selection present;
    for (uint32_t row = 0; row < stored.rows; ++row) {
      if (!stored[plan_.sources[sharing_.facts].table.key[0]].is_null(row)) present.push_back(row);
    }
    const size_t count = present.size();
    engine_.make_change(count, [&](Arrival arrival) {
      graph.apply(sharing_.facts,
                  {take(stored, present), {count, ChangeKind::Delete}, {count, arrival.instant}}, arrival);
    });
    return;
  }
  const plan::NodeId id = sharing_.rollups.at(rows.version);
  const plan::Node& node = plan_.nodes[id];
  const auto input_rows = [&](const Batch& batch) {
    return Rows{spread(batch, columns_read(std::get<plan::Aggregate>(node.operation)),
                       plan_.nodes[node.inputs[0]].columns.size()),
                Ids(batch.rows, 0)};
  };
  const Delta delta{input_rows(rows.deleted), input_rows(rows.written)};
  engine_.make_change(0,
                      [&](Arrival /*arrival*/) { graph.step(id, graph.at(id).apply(std::array{&delta})); });
}

std::unique_ptr<Source> make_exchange_reader(const Topics& topics, int32_t partition,
                                             std::function<void(std::string_view)> receive) {
  return std::make_unique<ExchangeReader>(topics, partition, std::move(receive));
}

}  // namespace widen::cluster
