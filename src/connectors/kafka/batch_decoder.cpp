#include "connectors/kafka/batch_decoder.h"

#include <algorithm>
#include <iterator>

#include "data/parallel.h"

namespace widen::kafka {
namespace {

constexpr size_t kLeastMessagesPerPart = 1024;

void move_to(SourceBatch& from, SourceBatch& to) {
  std::ranges::move(from.tables, std::back_inserter(to.tables));
  std::ranges::move(from.bad_records, std::back_inserter(to.bad_records));
  for (const auto& [what, count] : from.counts) to.counts[what] += count;
}

}  // namespace

BatchDecoder::Result BatchDecoder::decode(std::span<const rd_kafka_message_t* const> messages, bool may_share,
                                          SourceBatch& batch) {
  const size_t size = messages.size();
  const size_t parts = std::clamp<size_t>(size / kLeastMessagesPerPart, 1, may_share ? thread_count() : 1);
  while (decoders_.size() < parts)
    decoders_.push_back(std::make_unique<MessageDecoder>(table_, shape_, facts_));
  std::vector<Result> results(parts);
  std::vector<SourceBatch> decoded(parts);
  in_parallel(parts, size, [&](size_t part) {
    size_t at = size * part / parts;
    for (const size_t end = size * (part + 1) / parts; at < end; ++at) {
      if (messages[at] == nullptr) continue;
      Obstacle obstacle = decoders_[part]->decode(*messages[at]);
      if (!obstacle) continue;
      if (auto* bad = std::get_if<BadRecord>(obstacle.get()); bad != nullptr && table_.dead_letters) {
        decoded[part].bad_records.push_back(std::move(*bad));
        continue;
      }
      results[part].obstacle = std::move(obstacle);
      break;
    }
    results[part].count = at;
    decoders_[part]->finish(decoded[part]);
  });
  for (size_t part = 0;; ++part) {
    move_to(decoded[part], batch);
    if (results[part].obstacle || part + 1 == parts) return std::move(results[part]);
  }
}

}  // namespace widen::kafka
