// The source assigns itself every partition, at offsets from widen's state; it joins no group. It has caught
// up when each partition has reached a goal: the end offset that its leader gave at some recent moment. So
// silence never counts as having caught up, and asking for the next goal is how an outage is noticed.
#include "connectors/kafka/kafka_source.h"

#include <fmt/core.h>

#include "connectors/kafka/batch_decoder.h"
#include "connectors/kafka/group_reporter.h"
#include "connectors/kafka/losses.h"
#include "connectors/kafka/scan.h"
#include "connectors/kafka/table_follower.h"
#include "data/log.h"

namespace widen::kafka {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr size_t kEnoughMessages = 16'384;
constexpr size_t kEnoughValues = size_t{4} << 20;
constexpr size_t kEnoughBytes = size_t{16} << 20;
constexpr milliseconds kGoalInterval{1000};
/// While partitions are behind, no messages for this long means that fetching has stalled.
constexpr milliseconds kStall{2};

class KafkaSource final : public Source {
 public:
  KafkaSource(SourceTable table, bool upserts)
      : table_(std::move(table)),
        properties_(read_properties(table_)),
        shape_(read_shape(table_, upserts)),
        scan_(read_scan(table_.options)),
        is_bounded_(scan_.end || table_.read_once) {
    if (properties_.contains("group.id"))
      reporter_.emplace(properties_.at("group.id"), scan_.start.mode == Bound::Mode::Group);
  }

  /// Reads again what `original` has read.
  KafkaSource(const KafkaSource& original, Remains remains)
      : table_(original.table_),
        properties_(original.properties_),
        shape_(original.shape_),
        scan_(original.scan_),
        is_bounded_(true),
        replay_(std::move(remains)) {}

  ~KafkaSource() override {
    if (reporter_ && healthy_) reporter_->report(client());
  }

  std::string name() const override { return "kafka messages of " + table_.name; }

  void check() override {
    Consumer consumer(properties_);
    scan_.start.resolve(consumer.client(), scan_.find_partitions(consumer.client()));
  }

  void start(const std::string& position) override {
    healthy_ = false;
    fetched_.clear();
    consumer_.emplace(properties_);
    cursors_.clear();
    partitions_.clear();
    current_ = {};
    stop_.reset();
    position_ = read_position(position);
    follower_.start(replay_ ? replay_->end : position_);
    decoder_.forget();
    if (replay_) {
      add_partitions(replay_->from);
    } else {
      discover(position.empty() ? scan_.start : Bound{});
      if (partitions_.empty()) log::info("no topic matches the pattern of {} yet", table_.name);
    }
    if (is_bounded_) {
      const Bound end = scan_.end.value_or(Bound{.mode = Bound::Mode::Latest});
      for (const auto& [partition, offset] : replay_ ? replay_->to : end.resolve(client(), partitions_))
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
    batch.reshapes = follower_.reshape();
    const bool was_quiet = !batch.reshapes && !read(patience, batch);
    if (!batch.reshapes && follower_.take_staleness()) {
      batch.tables.push_back({.is_stale = true});
      moved_ = true;
    }
    if (std::exchange(moved_, false) || batch.reshapes) batch.position = position();
    const uint64_t behind = messages_behind();
    if (behind == 0) first_load_ = 0;
    batch.progress = {first_load_ - std::min(behind, first_load_), first_load_};
    const bool is_at_goal = behind == 0 && !stop_ && !batch.reshapes && !follower_.must_reshape();
    batch.caught_up = is_at_goal && (std::exchange(goals_are_new_, false) || was_quiet);
    batch.finished = is_at_goal && is_bounded_;
    healthy_ = true;
    return batch;
  }

  void committed(const std::string& position) override {
    if (reporter_) reporter_->note(position);
  }

  Rereading reread(size_t /*table*/, const std::string& position) const override {
    const Remains remains = find_remains(properties_, scan_, read_position(position), !table_.key.empty());
    return {.source = std::make_unique<KafkaSource>(*this, remains), .gap = remains.gap};
  }

  /// Only what is lost is skipped, so the messages that are left are still read in their order.
  std::string position_now(const std::string& position) const override {
    return position.empty() ? position : to_text(past_losses(properties_, read_position(position)));
  }

 private:
  struct Cursor {
    int64_t next = 0;
    int64_t goal = 0;
    /// Of a bounded scan.
    int64_t end = INT64_MAX;
  };

  Client& client() { return consumer_->client(); }

  /// Starts on the partitions that are not being read yet: where the state says, else at `otherwise`.
  void discover(const Bound& otherwise) {
    std::vector<Partition> added = scan_.find_partitions(client());
    next_discovery_ = Clock::now() + scan_.discovery_interval;
    std::erase_if(added, [&](const Partition& partition) { return cursors_.contains(partition); });
    add_partitions(otherwise.resolve(client(), added));
  }

  void add_partitions(Offsets starts) {
    const Offsets oldest = client().offsets_at(partitions_of(starts), RD_KAFKA_OFFSET_BEGINNING);
    for (auto& [partition, offset] : starts) {
      const bool is_new = !position_.next.contains(partition);
      if (!is_new) offset = position_.next.at(partition);
      if (offset < oldest.at(partition)) offset = pass_expired(partition, offset, oldest.at(partition));
      if (is_new) position_.first[partition] = offset;
      cursors_[partition] = {.next = offset};
      partitions_.push_back(partition);
      moved_ = true;
    }
    consumer_->assign(starts);
  }

  int64_t pass_expired(const Partition& partition, int64_t wanted, int64_t oldest) const {
    const std::string loss = fmt::format("offsets {} to {} of {} expired before they were read", wanted,
                                         oldest - 1, partition.name());
    // The next attempt knows of this gap.
    if (replay_) throw RunError(fmt::format("cannot read {} again: {}. Try once more.", table_.name, loss));
    if (scan_.skips_expired) {
      log::warn("{}: {}", table_.name, loss);
      return oldest;
    }
    if (position_.next.empty()) {
      throw RunError(
          fmt::format("cannot start reading {}: {}.\n  Start later, or set 'scan.expired-offsets' = 'skip'.",
                      table_.name, loss));
    }
    throw LostPlace(fmt::format(
        "cannot go on reading {}: {}.\n"
        "  Run `widen verify --repair`, which goes on after them, and takes what they changed from any\n"
        "  'bootstrap.table'. To always go on without such messages, set 'scan.expired-offsets' = 'skip'.",
        table_.name, loss));
  }

  void set_goals() {
    for (const auto& [partition, end] : client().offsets_at(partitions_, RD_KAFKA_OFFSET_END)) {
      Cursor& cursor = cursors_.at(partition);
      if (end < cursor.next) check_not_past_end(partition, cursor.next);
      cursor.goal = is_bounded_ ? cursor.end : end;
    }
    goals_are_new_ = true;
    next_goals_ = Clock::now() + kGoalInterval;
  }

  /// An open transaction holds a partition's end back, so only its high watermark shows a real loss.
  void check_not_past_end(const Partition& partition, int64_t next) {
    const int64_t end = last_offsets(properties_, {partition}).at(partition);
    if (end >= next) return;
    throw LostPlace(
        fmt::format("cannot go on reading {}: {} ends at offset {}, before the next one to read, {}.\n"
                    "  If the topic was made anew, run `widen verify --repair`, which keeps the rows and "
                    "reads it from its start.",
                    table_.name, partition.name(), end, next));
  }

  void keep_in_touch() {
    const auto now = Clock::now();
    if (client().saw_trouble()) client().offsets_at(partitions_, RD_KAFKA_OFFSET_END);
    if (!is_bounded_ && scan_.discovery_interval.count() > 0 && now >= next_discovery_) discover({});
    if (now >= next_goals_ && !goals_are_new_) set_goals();
    if (reporter_) reporter_->report_if_due(client());
  }

  /// False if no message came.
  bool read(milliseconds patience, SourceBatch& batch) {
    fetch(patience);
    std::vector<const rd_kafka_message_t*> wanted;
    for (const Message& message : fetched_)
      wanted.push_back(is_end(*message) || message->offset >= cursor_of(*message).end ? nullptr
                                                                                      : message.get());
    for (size_t done = 0; done < wanted.size() && !stop_ && !follower_.must_reshape();) {
      // News seldom comes alone, and what other threads decode after it is wasted.
      const auto [count, obstacle] = decoder_.decode(std::span(wanted).subspan(done), done == 0, batch);
      for (const size_t end = done + count; done < end; ++done) pass(*fetched_[done]);
      if (obstacle && overcome(*obstacle, *fetched_[done], batch)) pass(*fetched_[done++]);
    }
    fetched_.clear();
    return !wanted.empty();
  }

  void fetch(milliseconds patience) {
    const uint64_t behind = messages_behind();
    const bool is_behind = behind > 0;
    // There may be news for the caller even without a message.
    const milliseconds wait = is_behind        ? std::min(kStall, patience)
                              : goals_are_new_ ? milliseconds(0)
                                               : patience;
    Message message = consumer_->next(wait);
    if (message == nullptr && is_behind) {
      // Once its queue was full, librdkafka 2.0 fetches again only after a second, or after another request.
      client().offsets_at(partitions_, RD_KAFKA_OFFSET_END);
      message = consumer_->next(patience);
    }
    for (size_t bytes = 0; message != nullptr;) {
      bytes += message->len;
      fetched_.push_back(std::move(message));
      if (fetched_.size() == kEnoughMessages || fetched_.size() * table_.columns.size() >= kEnoughValues ||
          bytes >= kEnoughBytes)
        break;
      message = consumer_->next(milliseconds(0));
      if (message == nullptr && fetched_.size() < behind) message = consumer_->next(kStall);
    }
  }

  /// True if the message is done with. If not, it is to be decoded again.
  bool overcome(const std::variant<BadRecord, News>& obstacle, const rd_kafka_message_t& message,
                SourceBatch& batch) {
    if (const auto* bad = std::get_if<BadRecord>(&obstacle)) {
      (table_.dead_letters ? batch.bad_records.emplace_back() : stop_.emplace()) = *bad;
      return table_.dead_letters;
    }
    const News& news = std::get<News>(obstacle);
    const std::string topic = rd_kafka_topic_name(message.rkt);
    // Read again, every message is judged by all the truncations and statements up to the position.
    if (replay_ && news.kind != Envelope::Kind::Rows) return true;
    moved_ = true;
    if (news.kind == Envelope::Kind::Truncate || news.kind == Envelope::Kind::Drop) {
      follower_.truncate(news, message, cursors_.contains({topic, 1}), batch);
      return true;
    }
    try {
      const auto first = replay_ || message.partition == 0 ? cursors_.end() : cursors_.find({topic, 0});
      if (follower_.learn(news, topic,
                          first == cursors_.end() ? std::nullopt : std::optional(first->second.next)))
        decoder_.forget();
    } catch (const Malformed& fault) {
      return overcome(bad_record(message, shape_, fault), message, batch);
    }
    return news.kind == Envelope::Kind::Statement && !follower_.must_reshape();
  }

  void pass(const rd_kafka_message_t& message) {
    Cursor& cursor = cursor_of(message);
    // Compaction and transactions leave gaps, which no message fills.
    advance(cursor, std::min(message.offset + (is_end(message) ? 0 : 1), cursor.end));
  }

  void advance(Cursor& cursor, int64_t next) {
    if (next <= cursor.next) return;
    cursor.next = next;
    moved_ = true;
  }

  Cursor& cursor_of(const rd_kafka_message_t& message) {
    if (current_.topic != message.rkt || current_.number != message.partition)
      current_ = {message.rkt, message.partition, &cursors_.at(partition_of(message))};
    return *current_.cursor;
  }

  uint64_t messages_behind() const {
    uint64_t count = 0;
    for (const auto& [partition, cursor] : cursors_) count += std::max<int64_t>(cursor.goal - cursor.next, 0);
    return count;
  }

  std::string position() {
    for (const auto& [partition, cursor] : cursors_) position_.next[partition] = cursor.next;
    follower_.save(position_);
    return to_text(position_);
  }

  const SourceTable table_;
  const Properties properties_;
  const MessageShape shape_;
  const Scan scan_;
  const bool is_bounded_;
  const std::optional<Remains> replay_;
  std::optional<GroupReporter> reporter_;
  TableFollower follower_{table_, replay_.has_value()};
  BatchDecoder decoder_{table_, shape_, follower_.facts()};
  std::optional<Consumer> consumer_;
  std::vector<Message> fetched_;
  /// The last call did not throw.
  bool healthy_ = false;

  Position position_;
  std::map<Partition, Cursor> cursors_;
  std::vector<Partition> partitions_;
  /// An assigned topic keeps its address.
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
