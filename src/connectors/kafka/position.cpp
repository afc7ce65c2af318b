#include "connectors/kafka/position.h"

#include <fmt/core.h>

#include <sstream>

#include "data/error.h"

namespace widen::kafka {
namespace {

constexpr int64_t kUnknown = -1;

}  // namespace

std::string to_text(const Position& position) {
  std::string text = "kafka 2\n";
  for (const auto& [partition, next] : position.next) {
    text += fmt::format("{} {} {} {}\n", partition.topic, partition.number, next,
                        position.first.contains(partition) ? position.first.at(partition) : kUnknown);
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
