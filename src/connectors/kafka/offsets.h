#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace widen::kafka {

struct Partition {
  std::string topic;
  int32_t number = 0;

  bool operator==(const Partition&) const = default;
  std::strong_ordering operator<=>(const Partition&) const = default;
  /// For messages.
  std::string name() const { return "topic " + topic + " partition " + std::to_string(number); }
};

using Offsets = std::map<Partition, int64_t>;

inline std::vector<Partition> partitions_of(const Offsets& offsets) {
  std::vector<Partition> partitions;
  for (const auto& entry : offsets) partitions.push_back(entry.first);
  return partitions;
}

}  // namespace widen::kafka
