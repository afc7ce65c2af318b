#include "runtime/pipeline.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "sql/parser.h"

namespace widen {
namespace {

constexpr size_t kMaxFileBytes = size_t{16} << 20;

std::shared_ptr<const SqlFile> read_file(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  SqlFile file{path.string()};
  std::array<char, 1 << 16> block{};
  while (stream.read(block.data(), block.size()).gcount() > 0 && file.text.size() <= kMaxFileBytes)
    file.text.append(block.data(), stream.gcount());
  if (file.text.size() > kMaxFileBytes)
    throw UsageError({}, fmt::format("{} is larger than 16 MB", file.name),
                     "Give the path of a pipeline's SQL file.");
  if (!stream.eof())
    throw UsageError({}, fmt::format("cannot read {}: {}", file.name, std::strerror(errno)),
                     "Give the path of a pipeline's SQL file.");
  if (!simdjson::validate_utf8(file.text))
    throw UsageError({}, fmt::format("{} is not UTF-8 text", file.name), "Save it as UTF-8.");
  return std::make_shared<const SqlFile>(std::move(file));
}

void add_feeds(Pipeline& pipeline, const Dispatcher& dispatcher, Connector& connector) {
  const std::vector<plan::Source>& sources = pipeline.plan.sources;
  std::vector<size_t> numbers;
  for (size_t number = 0; number < sources.size(); ++number) {
    const plan::Source& source = sources[number];
    if (&dispatcher.of(source.table) == &connector && !source.traits.on_demand) numbers.push_back(number);
    if (source.bootstrap && &dispatcher.of(*source.bootstrap) == &connector) {
      pipeline.feeds.push_back(
          {std::move(connector.make_sources({*source.bootstrap}).front().source), {number}, true});
    }
  }
  if (numbers.empty()) return;
  std::ranges::stable_sort(numbers, std::greater(), [&](size_t number) { return sources[number].rank; });
  std::vector<SourceTable> tables;
  for (const size_t number : numbers) tables.push_back(sources[number].table);
  for (SourceGroup& group : connector.make_sources(tables)) {
    for (size_t& table : group.tables) table = numbers[table];
    pipeline.feeds.push_back({std::move(group.source), std::move(group.tables)});
  }
}

}  // namespace

Connector& Dispatcher::of(const ExternalTable& table) const {
  std::vector<std::string> names;
  for (const auto& entry : connectors_) names.push_back(entry.first);
  return *connectors_.at(table.options.choice("connector", names));
}

std::vector<sql::Statement> read_statements(const std::filesystem::path& file) {
  return sql::parse(read_file(file));
}

Pipeline load_pipeline(const plan::Request& request, const Connectors& connectors) {
  return make_pipeline(read_statements(request.file), request, connectors);
}

Pipeline make_pipeline(const std::vector<sql::Statement>& statements, const plan::Request& request,
                       const Connectors& connectors) {
  Dispatcher dispatcher(connectors);
  Pipeline pipeline{plan::make_plan(statements, request, dispatcher)};
  for (const auto& entry : connectors) add_feeds(pipeline, dispatcher, *entry.second);
  for (const plan::Node& node : pipeline.plan.nodes) {
    const auto* cache = std::get_if<plan::Cache>(&node.operation);
    if (cache == nullptr) continue;
    const SourceTable& table = pipeline.plan.sources[cache->source].table;
    pipeline.fetchers[cache->source] = dispatcher.of(table).make_fetcher(table, cache->all_versions);
  }
  for (const plan::Target& target : pipeline.plan.targets)
    pipeline.targets.push_back(dispatcher.of(target.table).make_target(target.table));
  return pipeline;
}

}  // namespace widen
