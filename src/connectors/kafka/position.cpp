#include "connectors/kafka/position.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <sstream>

#include "data/error.h"

namespace widen::kafka {
namespace {

constexpr int64_t kUnknown = -1;

bool read_truncation(std::istringstream& words, Truncations& truncations) {
  Truncation found;
  std::string shard;
  words.ignore() >> found.partition.topic >> found.partition.number >> found.offset >>
      found.moment.committed >> found.moment.sent >> found.moment.sequence;
  if (!words || words.get() != ' ') return false;
  std::getline(words, shard);
  if (!absl::CUnescape(shard, &shard)) return false;
  truncations[shard] = found;
  return true;
}

}  // namespace

std::string to_text(const Position& position) {
  std::string text = "kafka 2\n";
  for (const auto& [partition, next] : position.next) {
    text += fmt::format("{} {} {} {}\n", partition.topic, partition.number, next,
                        position.first.contains(partition) ? position.first.at(partition) : kUnknown);
  }
  for (const auto& [shard, truncation] : position.truncations) {
    const auto& [partition, offset, moment] = truncation;
    text += fmt::format("! {} {} {} {} {} {} {}\n", partition.topic, partition.number, offset,
                        moment.committed, moment.sent, moment.sequence, absl::CEscape(shard));
  }
  return text + '\n' + position.tables;
}

Position read_position(const std::string& text) {
  Position position;
  if (text.empty()) return position;
  std::istringstream lines(text);
  std::string line;
  std::getline(lines, line);
  bool is_readable = line == "kafka 1" || line == "kafka 2";
  while (is_readable && std::getline(lines, line) && !line.empty()) {
    std::istringstream words(line);
    if (line.starts_with('!')) {
      is_readable = read_truncation(words, position.truncations);
      continue;
    }
    Partition partition;
    is_readable = words >> partition.topic >> partition.number && words >> position.next[partition];
    if (int64_t first = kUnknown; words >> first && first != kUnknown) position.first[partition] = first;
  }
  if (!is_readable)
    throw RunError("the state holds a position in Kafka that this release of widen cannot read");
  if (lines.good()) position.tables = text.substr(lines.tellg());
  return position;
}

}  // namespace widen::kafka
