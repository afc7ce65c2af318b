// The source assigns itself every partition, at offsets from widen's state; it joins no group. It has caught
// up when each partition has reached a goal: the end offset that its leader gave at some recent moment. So
// silence never counts as having caught up, and asking for the next goal is how an outage is noticed.
#include "connectors/kafka/kafka_source.h"

#include <fmt/core.h>

#include <array>
#include <span>

#include "connectors/kafka/group_reporter.h"
#include "connectors/kafka/message_decoder.h"
#include "connectors/kafka/scan.h"
#include "data/log.h"

namespace widen::kafka {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr size_t kEnoughMessages = 16'384;
constexpr size_t kEnoughBytes = size_t{16} << 20;
constexpr milliseconds kGoalInterval{1000};
/// While partitions are behind, no messages for this long means that fetching has stalled.
constexpr milliseconds kStall{2};

const Properties kConsumerDefaults = {
    {"group.id", "widen"},  // assigning needs one; nothing is committed to it
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"enable.partition.eof", "true"},
    {"auto.offset.reset", "error"},
    {"isolation.level", "read_committed"},
    {"fetch.wait.max.ms", "100"},
    {"fetch.error.backoff.ms", "100"},
};

/// Messages taken from a queue in one call.
class Messages {
 public:
  Messages(rd_kafka_queue_t* queue, milliseconds wait) {
    // Asked for many, librdkafka would wait until all had come.
    take(queue, static_cast<int>(wait.count()), 1);
    if (count_ > 0) take(queue, 0, messages_.size() - 1);
  }
  Messages(const Messages&) = delete;
  Messages& operator=(const Messages&) = delete;
  ~Messages() { std::ranges::for_each(all(), rd_kafka_message_destroy); }

  std::span<rd_kafka_message_t* const> all() const { return {messages_.data(), count_}; }

 private:
  void take(rd_kafka_queue_t* queue, int wait_millis, size_t most) {
    count_ +=
        std::max<ssize_t>(rd_kafka_consume_batch_queue(queue, wait_millis, &messages_[count_], most), 0);
  }

  std::array<rd_kafka_message_t*, 512> messages_{};
  size_t count_ = 0;
};

class KafkaSource final : public Source {
 public:
  KafkaSource(SourceTable table, bool upserts)
      : table_(std::move(table)),
        properties_(read_properties(table_)),
        shape_(read_shape(table_, upserts)),
        scan_(read_scan(table_.options)) {
    if (table_.read_once && !scan_.end) scan_.end = Bound{.mode = Bound::Mode::Latest};
    if (properties_.contains("group.id"))
      reporter_.emplace(properties_.at("group.id"), scan_.start.mode == Bound::Mode::Group);
  }

  ~KafkaSource() override {
    if (reporter_ && healthy_) reporter_->report(*client_);
  }

  std::string name() const override { return "kafka messages of " + table_.name; }

  void check() override {
    Client client(RD_KAFKA_CONSUMER, properties_, kConsumerDefaults);
    scan_.start.resolve(client, scan_.find_partitions(client));
  }

  void start(const std::string& position) override {
    healthy_ = false;
    queue_.reset();
    client_.emplace(RD_KAFKA_CONSUMER, properties_, kConsumerDefaults);
    queue_.reset(rd_kafka_queue_get_consumer(client_->handle()));
    decoder_.emplace(table_, shape_);
    cursors_.clear();
    current_ = {};
    stop_.reset();
    stored_ = from_position(position);
    add_partitions(position.empty() ? scan_.start : Bound{});
    if (partitions_.empty()) log::info("no topic matches the pattern of {} yet", table_.name);
    if (scan_.end) {
      for (const auto& [partition, offset] : scan_.end->resolve(*client_, partitions_))
        cursors_.at(partition).end = offset;
    }
    set_goals();
    first_load_ = messages_behind();
    healthy_ = true;
  }

  SourceBatch poll(milliseconds patience) override {
    if (stop_) stop_at(table_.name, *stop_);
    healthy_ = false;
    keep_in_touch();
    SourceBatch batch;
    const bool was_quiet = !read(patience, batch);
    decoder_->finish(batch);
    if (std::exchange(moved_, false)) batch.position = position();
    const uint64_t behind = messages_behind();
    if (behind == 0) first_load_ = 0;
    batch.progress = {first_load_ - std::min(behind, first_load_), first_load_};
    batch.caught_up = behind == 0 && !stop_ && (std::exchange(goals_are_new_, false) || was_quiet);
    batch.finished = behind == 0 && !stop_ && scan_.end;
    healthy_ = true;
    return batch;
  }

  void committed(const std::string& position) override {
    if (reporter_) reporter_->note(position);
  }

 private:
  struct Cursor {
    int64_t next = 0;
    int64_t goal = 0;
    /// Of a bounded scan.
    int64_t end = INT64_MAX;
  };

  /// Starts on the partitions that are not being read yet: where the state says, else at `otherwise`.
  void add_partitions(const Bound& otherwise) {
    std::vector<Partition> added = scan_.find_partitions(*client_);
    next_discovery_ = Clock::now() + scan_.discovery_interval;
    std::erase_if(added, [&](const Partition& partition) { return cursors_.contains(partition); });
    Offsets starts = otherwise.resolve(*client_, added);
    const Offsets firsts = client_->offsets_at(added, RD_KAFKA_OFFSET_BEGINNING);
    for (auto& [partition, offset] : starts) {
      if (stored_.contains(partition)) offset = stored_.at(partition);
      if (offset < firsts.at(partition)) offset = pass_expired(partition, offset, firsts.at(partition));
      cursors_[partition] = {.next = offset};
    }
    partitions_.clear();
    for (const auto& [partition, cursor] : cursors_) partitions_.push_back(partition);
    if (added.empty()) return;
    client_->check(Error(rd_kafka_incremental_assign(client_->handle(), to_list(starts).get())),
                   "start reading");
    moved_ = true;
  }

  int64_t pass_expired(const Partition& partition, int64_t wanted, int64_t first) const {
    const std::string loss = fmt::format("offsets {} to {} of {} expired before they were read", wanted,
                                         first - 1, partition.name());
    if (!scan_.skips_expired) {
      throw RunError(fmt::format(
          "cannot go on reading {}: {}.\n"
          "  Start again with a new --state folder, and a 'bootstrap.table' for what the topic has lost.\n"
          "  To go on without those messages, set 'scan.expired-offsets' = 'skip'.",
          table_.name, loss));
    }
    log::warn("{}: {}", table_.name, loss);
    return first;
  }

  void set_goals() {
    for (const auto& [partition, end] : client_->offsets_at(partitions_, RD_KAFKA_OFFSET_END)) {
      Cursor& cursor = cursors_.at(partition);
      if (end < cursor.next) check_not_past_end(partition, cursor.next);
      cursor.goal = scan_.end ? cursor.end : end;
    }
    goals_are_new_ = true;
    next_goals_ = Clock::now() + kGoalInterval;
  }

  /// An open transaction holds a partition's end back, so only its high watermark shows a real loss.
  void check_not_past_end(const Partition& partition, int64_t next) {
    Properties uncommitted = properties_;
    uncommitted["isolation.level"] = "read_uncommitted";
    const int64_t end =
        Client(RD_KAFKA_CONSUMER, uncommitted, {}).offsets_at({partition}, RD_KAFKA_OFFSET_END).at(partition);
    if (end >= next) return;
    throw RunError(fmt::format(
        "cannot go on reading {}: {} ends at offset {}, before the next one to read, {}.\n"
        "  If the topic was made anew, or this is another cluster, start again with a new --state folder.",
        table_.name, partition.name(), end, next));
  }

  void keep_in_touch() {
    const auto now = Clock::now();
    if (client_->saw_trouble()) client_->offsets_at(partitions_, RD_KAFKA_OFFSET_END);
    if (!scan_.end && scan_.discovery_interval.count() > 0 && now >= next_discovery_) add_partitions({});
    if (now >= next_goals_ && !goals_are_new_) set_goals();
    if (reporter_) reporter_->report_if_due(*client_);
  }

  /// False if no message came.
  bool read(milliseconds patience, SourceBatch& batch) {
    const bool is_behind = messages_behind() > 0;
    // There may be news for the caller even without a message.
    const milliseconds wait = is_behind        ? std::min(kStall, patience)
                              : goals_are_new_ ? milliseconds(0)
                                               : patience;
    size_t bytes = 0;
    size_t count = take(wait, bytes, batch);
    if (count == 0 && is_behind) {
      // Once its queue was full, librdkafka 2.0 fetches again only after a second, or after another request.
      client_->offsets_at(partitions_, RD_KAFKA_OFFSET_END);
      count = take(patience, bytes, batch);
    }
    for (size_t more = count; more > 0 && count < kEnoughMessages && bytes < kEnoughBytes && !stop_;
         count += more) {
      more = take(messages_behind() > 0 ? kStall : milliseconds(0), bytes, batch);
    }
    return count > 0;
  }

  size_t take(milliseconds wait, size_t& bytes, SourceBatch& batch) {
    const Messages messages(queue_.get(), wait);
    for (const rd_kafka_message_t* message : messages.all()) {
      if (stop_) break;
      bytes += message->len;
      take(*message, batch);
    }
    current_ = {};  // the topic's address is known to be its own only while its messages live
    return messages.all().size();
  }

  void take(const rd_kafka_message_t& message, SourceBatch& batch) {
    const bool is_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end) return handle_error(message);
    Cursor& cursor = cursor_of(message);
    if (is_end || message.offset >= cursor.end) {
      // Compaction and transactions leave gaps, which no message fills.
      return advance(cursor, std::min(message.offset, cursor.end));
    }
    if (auto bad = decoder_->decode(message)) {
      if (!table_.dead_letters) {
        stop_ = std::move(bad);
        return;
      }
      batch.bad_records.push_back(std::move(*bad));
    }
    advance(cursor, message.offset + 1);
  }

  void advance(Cursor& cursor, int64_t next) {
    if (next <= cursor.next) return;
    cursor.next = next;
    moved_ = true;
  }

  Cursor& cursor_of(const rd_kafka_message_t& message) {
    if (current_.topic != message.rkt || current_.number != message.partition) {
      current_ = {message.rkt, message.partition,
                  &cursors_.at({rd_kafka_topic_name(message.rkt), message.partition})};
    }
    return *current_.cursor;
  }

  /// For an offset that is out of range, start() finds out whether it has expired.
  void handle_error(const rd_kafka_message_t& message) {
    if (message.err == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) return;  // reading needs no group
    client_->check(message.err, fmt::format("read {}", table_.name));
  }

  uint64_t messages_behind() const {
    uint64_t count = 0;
    for (const auto& [partition, cursor] : cursors_) count += std::max<int64_t>(cursor.goal - cursor.next, 0);
    return count;
  }

  std::string position() {
    for (const auto& [partition, cursor] : cursors_) stored_[partition] = cursor.next;
    return to_position(stored_);
  }

  SourceTable table_;
  Properties properties_;
  MessageShape shape_;
  Scan scan_;
  std::optional<GroupReporter> reporter_;
  std::optional<MessageDecoder> decoder_;
  std::optional<Client> client_;
  Queue queue_;
  /// The last call did not throw.
  bool healthy_ = false;

  /// It also has the partitions that are no longer read, in case they come back.
  Offsets stored_;
  std::map<Partition, Cursor> cursors_;
  std::vector<Partition> partitions_;
  struct {
    const rd_kafka_topic_t* topic = nullptr;
    int32_t number = 0;
    Cursor* cursor = nullptr;
  } current_;
  bool moved_ = false;
  std::optional<BadRecord> stop_;

  /// No batch has said that the present goals were reached.
  bool goals_are_new_ = false;
  uint64_t first_load_ = 0;
  Clock::time_point next_goals_;
  Clock::time_point next_discovery_;
};

}  // namespace

std::unique_ptr<Source> make_source(const SourceTable& table, bool upserts) {
  return std::make_unique<KafkaSource>(table, upserts);
}

}  // namespace widen::kafka
