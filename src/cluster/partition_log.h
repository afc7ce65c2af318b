#pragma once

#include "cluster/topics.h"
#include "connectors/kafka/client.h"
#include "runtime/source.h"

namespace widen::cluster {

/// One partition's state in Kafka, of which the local folder is only a copy. Each commit is a transaction
/// under the partition's id, so whoever started last is the only one who can commit. Since nothing is
/// delivered before it is committed, a former owner can send only steps that the new one sends too, with the
/// same versions.
class PartitionLog {
 public:
  /// Fences the former owner.
  PartitionLog(const Topics& topics, int32_t partition);

  /// Brings the folder up to date, and mirrors the store's commits from then on. Null if `goes_on` says no.
  std::unique_ptr<Store> restore(const std::filesystem::path& folder,
                                 const std::function<bool(Progress)>& goes_on);

  /// Adds a message for the repartition topic to the commit that is being put together.
  void send(int32_t partition, Buffer<char> message) {
    messages_.emplace_back(partition, std::move(message));
  }

  /// Whether another member has fenced this one. Nothing may be committing.
  bool is_fenced();

 private:
  /// How far a folder has the topic.
  struct Bookmark {
    int64_t offset = 0;
    /// In seconds since the epoch. Erasures after this time are still in the topic, if it is recent.
    int64_t time = 0;
  };

  std::unique_ptr<Store> open_copy(const std::filesystem::path& folder, Bookmark& bookmark) const;
  void save(const Bookmark& bookmark, Transaction& transaction) const;
  int64_t end_offset();
  void commit(Transaction& transaction);

  const Topics& topics_;
  int32_t partition_;
  kafka::Client producer_;
  kafka::Topic state_;
  kafka::Topic repartition_;
  std::vector<std::pair<int32_t, Buffer<char>>> messages_;
  bool is_committing_ = false;
};

}  // namespace widen::cluster
