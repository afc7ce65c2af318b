#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "status/documents.h"

namespace widen::status {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kLongestText = 2000;

double unix_time(std::chrono::system_clock::time_point time) { return in_seconds(time.time_since_epoch()); }

template <typename Items, typename Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

class Writer {
 public:
  Writer(const Snapshot& snapshot, Contents contents) : now_(snapshot), contents_(contents) {}

  Json all() const {
    return {{"pipeline", now_.pipeline},
            {"version", now_.version},
            {"time", unix_time(std::chrono::system_clock::now())},
            {"started", unix_time(now_.started)},
            {"condition", now_.condition()},
            {"faults", now_.faults()},
            {"shows_rows", contents_ == Contents::Shown},
            {"lag_seconds", now_.lag_seconds()},
            {"state_bytes", now_.state_bytes ? Json(*now_.state_bytes) : Json()},
            {"repaired_rows", now_.report.repaired_rows},
            {"withheld_rows", now_.report.withheld_rows},
            {"withheld_examples", quotes(now_.report.withheld_examples)},
            {"sources", sources()},
            {"targets", targets()},
            {"nodes", nodes()},
            {"tasks", tasks()},
            {"partitions", now_.partitions ? Json(*now_.partitions) : Json()},
            {"last_verify", now_.last_verify ? findings(*now_.last_verify) : Json()},
            {"outages", outages()},
            {"errors", errors()},
            {"dead_letters", dead_letters()},
            {"history", history()}};
  }

 private:
  /// Every text that may hold a part of a row goes through here.
  Json quote(const std::string& text) const {
    if (contents_ == Contents::Hidden) return nullptr;
    return text.size() <= kLongestText ? text
                                       : fmt::format("{}…", std::string_view(text).substr(0, kLongestText));
  }
  Json quotes(const std::vector<std::string>& texts) const {
    return array_of(texts, [&](const std::string& text) { return quote(text); });
  }

  Json sources() const {
    return array_of(now_.sources, [](const auto& entry) -> Json {
      const Status::Source& source = entry.second;
      return {{"name", entry.first},
              {"changes_read", source.changes_read},
              {"bad_records", source.bad_records},
              {"lag_seconds", source.lag_seconds}};
    });
  }

  Json targets() const {
    return array_of(now_.targets, [](const auto& entry) -> Json {
      const Status::Target& target = entry.second;
      return {{"name", entry.first.first},
              {"is_rebuild", entry.first.second},
              {"rows_written", target.rows_written},
              {"unconfirmed_bytes", target.unconfirmed_bytes},
              {"waiting_seconds", target.waiting_seconds}};
    });
  }

  Json nodes() const {
    return array_of(now_.nodes, [&](const Snapshot::Node& node) {
      Json json = {{"id", node.id},
                   {"kind", node.kind},
                   {"action", node.step.action},
                   {"subject", node.step.subject},
                   {"detail", node.step.detail},
                   {"inputs", node.step.inputs}};
      if (const auto join = now_.report.joins.find(node.id); join != now_.report.joins.end()) {
        json["join"] = {{"repairs", node.step.repairs},
                        {"facts", join->second.facts},
                        {"unmatched", join->second.unmatched},
                        {"queued", join->second.queued}};
      }
      return json;
    });
  }

  Json tasks() const {
    return array_of(now_.tasks, [](const Status::Task& task) -> Json {
      return {{"name", task.name}, {"done", task.progress.done}, {"total", task.progress.total}};
    });
  }

  Json findings(const Findings& found) const {
    const Json tables = array_of(found.tables, [&](const Findings::Table& table) -> Json {
      return {{"name", table.name},
              {"is_state", table.is_state},
              {"rows", table.rows},
              {"missing", table.missing},
              {"extra", table.extra},
              {"different", table.different},
              {"examples", quotes(table.examples)}};
    });
    return {{"time", unix_time(found.ended)},
            {"is_repaired", found.is_repaired},
            {"tables", tables},
            {"notes", quotes(found.notes)}};
  }

  Json outages() const {
    return array_of(now_.outages, [&](const Outage& outage) -> Json {
      return {{"name", outage.name},
              {"seconds", in_seconds(std::chrono::steady_clock::now() - outage.since)},
              {"cause", quote(outage.cause)}};
    });
  }

  Json errors() const {
    return array_of(now_.problems, [&](const log::Line& line) -> Json {
      return {{"time", unix_time(line.time)},
              {"level", log::name_of(line.level)},
              {"message", quote(line.message)}};
    });
  }

  Json dead_letters() const {
    return array_of(now_.bad_records, [&](const auto& entry) -> Json {
      const BadRecord& record = entry.second;  // its position may be a row's key
      return {{"table", entry.first},
              {"column", record.column},
              {"position", quote(record.position)},
              {"cause", quote(record.cause)},
              {"record", quote(record.record)}};
    });
  }

  Json history() const {
    return array_of(now_.history, [](const Snapshot::Sample& sample) -> Json {
      return {{"time", unix_time(sample.time)},
              {"read", sample.changes_read},
              {"written", sample.rows_written},
              {"lag", sample.lag_seconds}};
    });
  }

  const Snapshot& now_;
  Contents contents_;
};

}  // namespace

std::string as_json(const Snapshot& snapshot, Contents contents) {
  // A bad record need not be UTF-8.
  return Writer(snapshot, contents).all().dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace widen::status
