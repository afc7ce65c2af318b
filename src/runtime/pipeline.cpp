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

void add_feeds(const plan::Plan& plan, Connector& connector, std::vector<size_t> numbers,
               std::vector<Feed>& feeds) {
  if (numbers.empty()) return;
  std::ranges::stable_sort(numbers, std::greater(), [&](size_t number) { return plan.sources[number].rank; });
  std::vector<SourceTable> tables;
  for (const size_t number : numbers) tables.push_back(plan.sources[number].table);
  for (SourceGroup& group : connector.make_sources(tables)) {
    // Tables that are at different positions stay apart. Those that have none yet join the first.
    std::string key;
    std::vector<size_t> others;
    std::vector<size_t> together;
    for (const size_t table : group.tables) {
      const std::string& own = plan.sources[numbers[table]].position_key;
      if (key.empty()) key = own;
      (own.empty() || own == key ? together : others).push_back(numbers[table]);
    }
    if (others.empty()) {
      feeds.push_back({std::move(group.source), std::move(together), false, key});
    } else {
      add_feeds(plan, connector, together, feeds);
      add_feeds(plan, connector, others, feeds);
    }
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

Pipeline make_pipeline(const std::vector<sql::Statement>& statements, const plan::Request& request,
                       const Connectors& connectors) {
  Dispatcher dispatcher(connectors);
  return connect(plan::make_plan(statements, request, dispatcher), connectors);
}

std::unique_ptr<Target> lone_target(const TargetTable& table, MakeConnectors make_connectors) {
  return Dispatcher(make_connectors()).of(table).make_target(table);
}

std::vector<Feed> make_feeds(const plan::Plan& plan, const Connectors& connectors) {
  const Dispatcher dispatcher(connectors);
  std::vector<Feed> feeds;
  for (const auto& entry : connectors) {
    Connector& connector = *entry.second;
    std::vector<size_t> numbers;
    for (size_t number = 0; number < plan.sources.size(); ++number) {
      const plan::Source& source = plan.sources[number];
      if (&dispatcher.of(source.table) == &connector && !source.traits.on_demand) numbers.push_back(number);
      if (source.bootstrap && &dispatcher.of(*source.bootstrap) == &connector) {
        feeds.push_back({std::move(connector.make_sources({*source.bootstrap}).front().source),
                         {number},
                         true,
                         bootstrap_key(source.table.name)});
      }
    }
    add_feeds(plan, connector, numbers, feeds);
  }
  return feeds;
}

std::map<size_t, std::unique_ptr<Fetcher>> make_fetchers(const plan::Plan& plan,
                                                         const Connectors& connectors) {
  std::map<size_t, std::unique_ptr<Fetcher>> fetchers;
  for (const plan::Node& node : plan.nodes) {
    const auto* cache = std::get_if<plan::Cache>(&node.operation);
    if (cache == nullptr) continue;
    const SourceTable& table = plan.sources[cache->source].table;
    fetchers[cache->source] = Dispatcher(connectors).of(table).make_fetcher(table, cache->all_versions);
  }
  return fetchers;
}

Pipeline connect(plan::Plan plan, const Connectors& connectors) {
  Pipeline pipeline{std::move(plan)};
  pipeline.feeds = make_feeds(pipeline.plan, connectors);
  pipeline.fetchers = make_fetchers(pipeline.plan, connectors);
  for (const plan::Target& target : pipeline.plan.targets)
    pipeline.targets.push_back(Dispatcher(connectors).of(target.table).make_target(target.table));
  return pipeline;
}

}  // namespace widen
