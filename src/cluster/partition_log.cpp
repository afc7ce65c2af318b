#include "cluster/partition_log.h"

#include <fmt/core.h>

#include <sstream>

#include "connectors/kafka/consumer.h"
#include "data/log.h"

namespace widen::cluster {
namespace {

/// In the folder only.
const std::string kBookmark = "cluster-bookmark";
constexpr int64_t kTrustedSeconds = int64_t{24} * 3600;

int64_t seconds_now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::seconds(1);
}

kafka::Properties under_id(const Topics& topics, int32_t partition) {
  kafka::Properties properties = for_own_topics(topics);
  properties["transactional.id"] = fmt::format("{}-{}", topics.group, partition);
  return properties;
}

}  // namespace

PartitionLog::PartitionLog(const Topics& topics, int32_t partition)
    : topics_(topics),
      partition_(partition),
      producer_(RD_KAFKA_PRODUCER, under_id(topics, partition),
                {{"linger.ms", "1"}, {"queue.buffering.max.kbytes", "131072"}}),
      state_(rd_kafka_topic_new(producer_.handle(), topics.state.c_str(), nullptr)),
      repartition_(topics.repartition.empty()
                       ? nullptr
                       : rd_kafka_topic_new(producer_.handle(), topics.repartition.c_str(), nullptr)) {
  producer_.topics(topics.state);
  producer_.start_transactions();
}

int64_t PartitionLog::end_offset() {
  return producer_.offsets_at({{topics_.state, partition_}}, RD_KAFKA_OFFSET_END).begin()->second;
}

/// A copy that is damaged, of another cluster or too old is dropped, since the topic has it all.
std::unique_ptr<Store> PartitionLog::open_copy(const std::filesystem::path& folder,
                                               Bookmark& bookmark) const {
  try {
    auto store = std::make_unique<Store>(folder, Store::Mode::Keep);
    std::string identity;
    std::istringstream(std::string(store->get(kBookmark).value_or(""))) >> identity >> bookmark.offset >>
        bookmark.time;
    if (identity == topics_.identity && bookmark.time + kTrustedSeconds > seconds_now()) return store;
  } catch (const DamagedState&) {
    log::warn("{} is damaged, and is restored from Kafka", folder.string());
  }
  for (const char* file : Store::kFiles) std::filesystem::remove(folder / file);
  bookmark = {0, seconds_now()};
  return std::make_unique<Store>(folder, Store::Mode::Keep);
}

void PartitionLog::save(const Bookmark& bookmark, Transaction& transaction) const {
  transaction.put(kBookmark, fmt::format("{} {} {}", topics_.identity, bookmark.offset, bookmark.time));
}

std::unique_ptr<Store> PartitionLog::restore(const std::filesystem::path& folder,
                                             const std::function<bool(Progress)>& goes_on) {
  Bookmark bookmark;
  std::unique_ptr<Store> store = open_copy(folder, bookmark);
  const kafka::Partition partition{topics_.state, partition_};
  const int64_t start = bookmark.offset;
  const int64_t end = end_offset();
  if (end < start) {
    throw RunError(
        fmt::format("{} ends at offset {}, and {} has it up to {}: Kafka has lost what it had confirmed.\n"
                    "  Start a cluster of another name that writes other tables.",
                    partition.name(), end, folder.string(), start));
  }
  kafka::RangeReader reader(topics_.properties, {{partition, start}}, {{partition, end}});
  Transaction transaction;
  uint64_t bytes = 0;
  while (const rd_kafka_message_t* message = reader.next()) {
    std::string key(static_cast<const char*>(message->key), message->key_len);
    if (key.starts_with(kIdentityKeys)) continue;
    message->payload == nullptr
        ? transaction.erase(std::move(key))
        : transaction.put(std::move(key), {static_cast<const char*>(message->payload), message->len});
    if (!goes_on({static_cast<uint64_t>(message->offset - start), static_cast<uint64_t>(end - start)}))
      return nullptr;
    bytes += message->len;
    store->add_unsaved_bytes(message->len + message->key_len);
    if (!store->has_much_unsaved()) continue;
    save({message->offset + 1, bookmark.time}, transaction);
    store->commit(std::exchange(transaction, {}));
  }
  save({end, seconds_now()}, transaction);
  store->flush(std::move(transaction));
  log::info("partition {}: restored {:.1f} MB from offset {} of {}", partition_,
            static_cast<double>(bytes) / 1e6, start, topics_.state);
  store->mirror = [this](Transaction& next) { commit(next); };
  return store;
}

// Reading the topic again from any earlier offset ends in the same state, so the bookmark may lag. It is
// asked for before the transaction, whose success shows that all before it was this owner's.
void PartitionLog::commit(Transaction& transaction) {
  if (transaction.writes().empty() && messages_.empty()) return;
  is_committing_ = true;
  const int64_t offset = end_offset();
  producer_.begin_transaction();
  for (const auto& [key, value] : transaction.writes()) {
    // An empty value must not look like an erasure.
    producer_.produce(
        state_, partition_, key,
        value ? std::optional(std::string_view(value->empty() ? "" : value->data(), value->size()))
              : std::nullopt);
  }
  for (const auto& [partition, message] : std::exchange(messages_, {}))
    producer_.produce(repartition_, partition, std::nullopt,
                      std::string_view(message.data(), message.size()));
  producer_.commit_transaction();
  is_committing_ = false;
  save({offset, seconds_now()}, transaction);
}

bool PartitionLog::is_fenced() {
  try {
    if (!is_committing_) {
      Transaction probe;
      probe.erase(kBookmark);
      commit(probe);
    }
  } catch (const std::runtime_error&) {
    // The fatal error, if any, says why.
  }
  return rd_kafka_fatal_error(producer_.handle(), nullptr, 0) == RD_KAFKA_RESP_ERR__FENCED;
}

}  // namespace widen::cluster
