#include "connectors/kafka/group_reporter.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "connectors/kafka/position.h"
#include "data/log.h"

namespace widen::kafka {
namespace {

/// The metadata of widen's commits, by which it knows them again.
constexpr std::string_view kSignature = "widen";

bool is_foreign(const rd_kafka_topic_partition_t& entry) {
  return entry.offset >= 0 &&
         std::string_view(static_cast<const char*>(entry.metadata), entry.metadata_size) != kSignature;
}

}  // namespace

void GroupReporter::report_if_due(Client& client) {
  if (std::chrono::steady_clock::now() >= due_) report(client);
}

void GroupReporter::report(Client& client) noexcept {
  if (stopped_ || position_ == reported_) return;
  try {
    commit(client, read_position(position_).next);
    reported_ = position_;
    due_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  } catch (const std::exception& error) {
    if (!std::exchange(warned_, true))
      log::warn("the group {} will not show widen's progress: {}", group_, error.what());
    due_ = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  }
}

void GroupReporter::commit(Client& client, const Offsets& offsets) {
  if (offsets.empty()) return;
  const PartitionList present = client.committed(partitions_of(offsets));
  if (!owns_group_ && std::ranges::any_of(std::span(present->elems, present->cnt), is_foreign)) {
    stopped_ = true;
    return log::warn(
        "another program has committed offsets for the group {}, so widen commits none. To see widen's lag, "
        "give "
        "it a 'properties.group.id' of its own",
        group_);
  }
  const PartitionList list = to_list(offsets);
  for (auto& entry : std::span(list->elems, list->cnt)) {
    entry.metadata = strndup(kSignature.data(), kSignature.size());  // the list frees it
    entry.metadata_size = kSignature.size();
  }
  const Queue answers(rd_kafka_queue_new(client.handle()));
  client.check(rd_kafka_commit_queue(client.handle(), list.get(), answers.get(), nullptr, nullptr), "commit");
  const Event answer(rd_kafka_queue_poll(answers.get(), kRequestMillis));
  client.check(answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT, "commit");
}

}  // namespace widen::kafka
