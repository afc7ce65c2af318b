#pragma once

#include "cluster/partition_log.h"
#include "runtime/engine.h"

namespace widen::cluster {

/// One partition's end of the repartition topic. What it sends is in the transaction of the state that made
/// it, and how far it has read is in that state, so every row counts once.
class Exchange final : private Durable {
 public:
  /// From now on the engine's rollups get only what comes through the topic.
  Exchange(const plan::Plan& plan, const Sharing& sharing, const Topics& topics, int32_t partition,
           PartitionLog& log, Engine& engine, Store& store);

  /// Tells all other partitions of the deletes whose key this one does not have.
  void pass_on_stray_deletes(const SourceChanges& changes);
  void receive(std::string_view message);

 private:
  void send_to_groups(size_t rollup, const Delta& delta);
  void send(int32_t partition, const TargetChanges& message);
  void save(Transaction& transaction) override;

  const plan::Plan& plan_;
  const Sharing& sharing_;
  int32_t partitions_;
  int32_t partition_;
  PartitionLog& log_;
  Engine& engine_;
  std::vector<std::pair<int32_t, Buffer<char>>> unsaved_;
};

/// Reads one partition of the repartition topic, and has `receive` called on the engine's thread.
std::unique_ptr<Source> make_exchange_reader(const Topics& topics, int32_t partition,
                                             std::function<void(std::string_view message)> receive);

}  // namespace widen::cluster
