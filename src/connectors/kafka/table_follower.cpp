#include "connectors/kafka/table_follower.h"

#include "connectors/kafka/consumer.h"
#include "connectors/kafka/topic_tables.h"
#include "data/log.h"

namespace widen::kafka {

TableFollower::TableFollower(const SourceTable& table, bool keeps_columns)
    : table_(table), keeps_columns_(keeps_columns) {
  const std::string history = table.origins.empty() ? "" : read_position(table.position).tables;
  if (auto doubt = TableHistory(table.options, read_value_format(table.options), history).doubt_about(table))
    throw UsageError(*doubt);
}

void TableFollower::start(const Position& position) {
  facts_ = {position.truncations};
  next_history_.reset();
  if (table_.origins.empty()) return;
  facts_.history = history_at(table_, position);
  if (keeps_columns_ || facts_.history->describes(table_)) {
    facts_.history->settle();
  } else {
    next_history_ = facts_.history;  // the topic's oldest message has expired since the plan was made
  }
}

void TableFollower::save(Position& position) const {
  position.truncations = facts_.truncations;
  position.tables = facts_.history ? facts_.history->text() : "";
}

void TableFollower::truncate(const News& news, const rd_kafka_message_t& message, bool has_other_partitions,
                             SourceBatch& batch) {
  facts_.truncations[news.shard] = {partition_of(message), message.offset, news.moment};
  // Later rows may have come first in the other partitions, and are deleted with the rest.
  batch.tables.push_back({.truncated_at = news.moment.commit_time(),
                          .truncated_shard = news.shard,
                          .is_stale = has_other_partitions});
}

bool TableFollower::learn(const News& news, const std::string& topic, std::optional<int64_t> unread) {
  const TableHistory& present = facts_.history.value();
  TableHistory next = present;
  if (news.kind == Envelope::Kind::Statement) {
    next.follow(news.sql, news.database, news.moment);
    if (next.text() == present.text()) return false;
  } else {
    const std::vector<size_t> layouts = next.layouts_of(news.shape);
    const bool has_new_names =
        layouts.empty() || (next.knows(news.shard) && !next.layout_at(news.shard, news.moment, layouts));
    if (has_new_names && next.has_statements()) {
      auto explained = unread ? with_overtaken_statements(next, table_, topic, *unread, news.shard,
                                                          news.moment, news.shape)
                              : std::nullopt;
      if (explained) next = std::move(*explained);
      if (!explained && layouts.empty() && !keeps_columns_) {
        log::warn(
            "{} has other columns, and no DDL message has said so. Earlier rows of {} get NULL in new ones",
            excerpt(news.shard), table_.name);
      }
    }
    next.learn(news.shard, news.moment, news.shape);
    if (next.text() == present.text()) throw Malformed("the message's columns do not fit those of its table");
  }
  if (keeps_columns_ ||
      (next.describes(table_) && next.key() == present.key() && !next.doubt_about(table_))) {
    next.settle();
    facts_.history = std::move(next);
    return true;
  }
  next_history_ = std::move(next);
  return false;
}

bool TableFollower::reshape() {
  if (!must_reshape()) return false;
  facts_.history = next_history_;
  return true;
}

}  // namespace widen::kafka
