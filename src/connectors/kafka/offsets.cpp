#include "connectors/kafka/offsets.h"

#include <fmt/core.h>

#include <sstream>

#include "data/error.h"

namespace widen::kafka {
namespace {

constexpr std::string_view kFirstLine = "kafka 1\n";

}  // namespace

std::string Partition::name() const { return fmt::format("topic {} partition {}", topic, number); }

std::string to_position(const Offsets& offsets) {
  std::string position(kFirstLine);
  for (const auto& [partition, offset] : offsets) {
    position += fmt::format("{} {} {}\n", partition.topic, partition.number, offset);
  }
  return position;
}

Offsets from_position(const std::string& position) {
  Offsets offsets;
  if (position.empty()) return offsets;
  std::istringstream text(position);
  text.ignore(kFirstLine.size());
  Partition partition;
  for (int64_t offset = 0; text >> partition.topic >> partition.number >> offset;)
    offsets[partition] = offset;
  if (!position.starts_with(kFirstLine) || !text.eof()) {
    throw RunError("the state holds a position in Kafka that this release of widen cannot read");
  }
  return offsets;
}

}  // namespace widen::kafka
