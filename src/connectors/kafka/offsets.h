#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>

namespace widen::kafka {

struct Partition {
  std::string topic;
  int32_t number = 0;

  bool operator==(const Partition&) const = default;
  std::strong_ordering operator<=>(const Partition&) const = default;
  /// For messages.
  std::string name() const;
};

using Offsets = std::map<Partition, int64_t>;

/// A source's position: the line "kafka 1", then topic, partition and next offset on a line each.
std::string to_position(const Offsets& offsets);
Offsets from_position(const std::string& position);

}  // namespace widen::kafka
