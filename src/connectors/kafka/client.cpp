#include "connectors/kafka/client.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>
#include <span>
#include <utility>

#include "data/error.h"
#include "data/log.h"

namespace widen::kafka {
namespace {

constexpr int kWaitMillis = 100;

/// For errors that waiting cannot cure: what the user can do. Else nothing.
std::optional<std::string_view> remedy(rd_kafka_resp_err_t error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
      return "Grant this user the access";
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return "Raise 'properties.max.request.size' and the topic's max.message.bytes";
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
      return "Check the topic's settings: a compacted one needs 'key.format' and 'key.fields'";
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
      return "Lower 'properties.transaction.timeout.ms'";
    case RD_KAFKA_RESP_ERR__FENCED:
      return "Another widen writes with a copy of this state. Stop one of them";
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
      return "Check the topic's name, or create it yourself";
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
      return "The broker's data or version is not one that widen can use";
    default:
      return std::nullopt;
  }
}

void on_log(const rd_kafka_t* /*handle*/, int /*level*/, const char* facility, const char* line) {
  log::info("librdkafka {}: {}", facility, line);
}

PartitionList list_with(const std::vector<Partition>& partitions, int64_t offset) {
  Offsets offsets;
  for (const Partition& partition : partitions) offsets[partition] = offset;
  return to_list(offsets);
}

}  // namespace

PartitionList to_list(const Offsets& offsets) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [partition, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)->offset = offset;
  }
  return list;
}

Client::Client(rd_kafka_type_t type, const Properties& properties, const Properties& defaults)
    : servers_(properties.at("bootstrap.servers")) {
  Properties all = properties;
  all.insert(defaults.begin(), defaults.end());
  all.insert({{"client.id", "widen"},
              {"socket.nagle.disable", "true"},
              {"socket.keepalive.enable", "true"},
              {"ssl.endpoint.identification.algorithm", "https"}});
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  std::array<char, 512> why{};
  for (const auto& [name, value] : all) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), why.data(), why.size()) !=
        RD_KAFKA_CONF_OK) {
      fail(true, "set up the client", why.data());
    }
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  rd_kafka_conf_set_log_cb(conf.get(), all.contains("debug") ? on_log : nullptr);
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf.get(), on_delivery);
  handle_ = rd_kafka_new(type, conf.get(), why.data(), why.size());
  if (handle_ == nullptr) fail(true, "set up the client", why.data());
  std::ignore = conf.release();  // the handle owns it now
}

Client::~Client() {
  if (rd_kafka_type(handle_) == RD_KAFKA_PRODUCER)
    rd_kafka_purge(handle_,
                   RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
  rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void Client::on_error(rd_kafka_t* /*handle*/, int error, const char* reason, void* client) {
  // A broker that goes down during a login or a handshake gives the same codes as one that refuses it.
  static const RE2 kRefusal(
      "SASL authentication error|SASL.*mechanism|certificate verify failed|bad certificate|"
      "certificate required|unknown ca");
  auto& self = *static_cast<Client*>(client);
  self.saw_trouble_ = true;
  if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    self.all_down_ = true;
    return;
  }
  self.last_trouble_ = reason;
  if (RE2::PartialMatch(reason, kRefusal) && !RE2::PartialMatch(reason, "transport failure|Timed out"))
    self.refusal_ = reason;
}

void Client::on_delivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* client) {
  auto& first_error = static_cast<Client*>(client)->delivery_error_;
  if (first_error == RD_KAFKA_RESP_ERR_NO_ERROR) first_error = message->err;
}

bool Client::saw_trouble() {
  rd_kafka_poll(handle_, 0);
  return std::exchange(saw_trouble_, false);
}

void Client::check_deliveries() {
  rd_kafka_poll(handle_, 0);
  check(delivery_error_, "write");
  if (std::exchange(all_down_, false)) topics();
}

void Client::check(rd_kafka_resp_err_t error, std::string_view action) {
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  if (error == RD_KAFKA_RESP_ERR__FATAL) error = rd_kafka_fatal_error(handle_, nullptr, 0);
  if (const auto fix = remedy(error))
    fail(true, action, fmt::format("{}. {}", rd_kafka_err2str(error), *fix));
  rd_kafka_poll(handle_, 0);
  if (!refusal_.empty()) fail(true, "log in", refusal_);
  fail(false, action, last_trouble_.empty() ? rd_kafka_err2str(error) : last_trouble_);
}

void Client::check(Error error, std::string_view action) {
  if (!error) return;
  // What was refused first is the cause; the transaction only failed by it.
  rd_kafka_poll(handle_, 0);
  if (remedy(delivery_error_)) check(delivery_error_, "write");
  last_trouble_ = rd_kafka_error_string(error.get());
  check(rd_kafka_error_code(error.get()), action);
}

void Client::fail(bool lasts, std::string_view action, std::string_view cause) {
  const std::string message = fmt::format("Kafka at {}: cannot {}: {}", servers_, action, cause);
  if (lasts) throw RunError(message);
  throw Unavailable(message);
}

void Client::ask(std::string_view action, const std::function<rd_kafka_resp_err_t(int)>& request) {
  rd_kafka_poll(handle_, 0);
  for (int timeout = kRequestMillis / 32;; timeout *= 2) {
    const rd_kafka_resp_err_t error = request(timeout);
    rd_kafka_poll(handle_, 0);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    if (remedy(error) || !refusal_.empty() || all_down_ || timeout >= kRequestMillis / 4)
      check(error, action);
  }
  all_down_ = false;
  last_trouble_.clear();
  refusal_.clear();
}

std::map<std::string, int32_t> Client::topics(const std::optional<std::string>& only) {
  const Topic topic(only ? rd_kafka_topic_new(handle_, only->c_str(), nullptr) : nullptr);
  if (only && !topic) check(RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION, fmt::format("find topic {}", excerpt(*only)));
  const rd_kafka_metadata_t* answer = nullptr;
  ask("list topics",
      [&](int timeout) { return rd_kafka_metadata(handle_, only ? 0 : 1, topic.get(), &answer, timeout); });
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  std::map<std::string, int32_t> counts;
  for (const auto& found : std::span(metadata->topics, metadata->topic_cnt)) {
    if (found.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      counts[found.topic] = found.partition_cnt;
    } else if (only && found.err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
      check(found.err, fmt::format("find topic {}", excerpt(*only)));
    }
  }
  return counts;
}

int32_t Client::find_or_create_topic(const std::string& name, int32_t partitions,
                                     const Properties& settings) {
  if (const int32_t count = topics(name)[name]; count > 0) return count;
  constexpr int kBrokersDefault = -1;
  std::array<char, 256> why{};
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic(
      rd_kafka_NewTopic_new(name.c_str(), partitions, kBrokersDefault, why.data(), why.size()));
  for (const auto& [setting, value] : settings)
    rd_kafka_NewTopic_set_config(topic.get(), setting.c_str(), value.c_str());
  const Queue answers(rd_kafka_queue_new(handle_));
  std::array request{topic.get()};
  rd_kafka_CreateTopics(handle_, request.data(), request.size(), nullptr, answers.get());
  const Event answer(rd_kafka_queue_poll(answers.get(), kRequestMillis));
  const std::string action = fmt::format("create topic {}", excerpt(name));
  check(answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT, action);
  size_t results = 0;
  const auto error = rd_kafka_topic_result_error(
      *rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(answer.get()), &results));
  if (error != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) check(error, action);
  // Brokers learn of a new topic a moment later.
  for (int attempt = 0;; ++attempt, rd_kafka_poll(handle_, kWaitMillis)) {
    if (const int32_t count = topics(name)[name]; count > 0) return count;
    if (attempt * kWaitMillis > kRequestMillis) check(RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, action);
  }
}

void Client::produce(const Topic& topic, int32_t partition, std::optional<std::string_view> key,
                     std::optional<std::string_view> value, int64_t epoch_millis) {
  const std::string_view key_bytes = key.value_or(std::string_view());
  const std::string_view value_bytes = value.value_or(std::string_view());
  while (true) {
    const auto error = rd_kafka_producev(
        handle_, RD_KAFKA_V_RKT(topic.get()), RD_KAFKA_V_PARTITION(partition),
        RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_KEY(key_bytes.data(), key_bytes.size()),
        RD_KAFKA_V_VALUE(const_cast<char*>(value_bytes.data()), value_bytes.size()),
        RD_KAFKA_V_TIMESTAMP(epoch_millis), RD_KAFKA_V_END);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    check_deliveries();
    if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL) check(error, "write");
    rd_kafka_poll(handle_, 1);
  }
}

void Client::flush() {
  while (rd_kafka_flush(handle_, kWaitMillis) != RD_KAFKA_RESP_ERR_NO_ERROR) check_deliveries();
  check_deliveries();
}

void Client::start_transactions() {
  check(Error(rd_kafka_init_transactions(handle_, kTransactionCallMillis)), "start transactions");
}

void Client::begin_transaction() { check(Error(rd_kafka_begin_transaction(handle_)), "begin a transaction"); }

void Client::commit_transaction() {
  flush();
  check(Error(rd_kafka_commit_transaction(handle_, kTransactionCallMillis)), "commit");
}

Offsets Client::offsets_at(const std::vector<Partition>& partitions, int64_t epoch_millis) {
  Offsets offsets;
  if (partitions.empty()) return offsets;
  PartitionList list;
  ask("look up offsets", [&](int timeout) {
    list = list_with(partitions, epoch_millis);
    return rd_kafka_offsets_for_times(handle_, list.get(), timeout);
  });
  for (const auto& entry : std::span(list->elems, list->cnt)) {
    const Partition partition{entry.topic, entry.partition};
    // A partition without a leader is left as it was asked for, with no error.
    const bool unanswered =
        epoch_millis < 0 ? entry.offset < 0 : epoch_millis > 0 && entry.offset == epoch_millis;
    check(unanswered && entry.err == RD_KAFKA_RESP_ERR_NO_ERROR ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE
                                                                : entry.err,
          fmt::format("look up offsets of {}", partition.name()));
    offsets[partition] = entry.offset;
  }
  return offsets;
}

PartitionList Client::committed(const std::vector<Partition>& partitions) {
  PartitionList list = list_with(partitions, RD_KAFKA_OFFSET_INVALID);
  if (partitions.empty()) return list;
  constexpr std::string_view kAction = "read the group's offsets";
  check(rd_kafka_committed(handle_, list.get(), kRequestMillis), kAction);
  for (const auto& entry : std::span(list->elems, list->cnt)) check(entry.err, kAction);
  return list;
}

}  // namespace widen::kafka
