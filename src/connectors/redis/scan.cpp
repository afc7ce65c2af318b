#include "connectors/redis/scan.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "data/changes.h"
#include "formats/row_collector.h"

namespace widen::redis {
namespace {

struct Member {
  std::string_view key;
  std::string_view name;
  int64_t time;
};

class Scan {
 public:
  Scan(Client& client, Layout& layout, const TargetTable& table, const BatchVisitor& visit)
      : client_(client),
        layout_(layout),
        table_(table),
        time_column_(table.columns.size() - 2),
        rows_(table, visit) {
    for (size_t c = 0; c < time_column_; ++c) {
      if (std::ranges::count(table.key, c) == 0) fields_.emplace(table.columns[c].name, c);
    }
  }

  void run() {
    client_.scan(layout_.set_prefix(), [&](std::span<const Reply> sets) {
      Arena arena;
      const std::vector<Member> members = list_members(sets, arena);
      Pipeline pipeline;
      for (const Member& member : members) {
        const std::string_view hash = layout_.hash_name(member.name);
        pipeline.begin_request(hash);
        pipeline.add_command({"HGETALL", hash});
      }
      const std::vector<Reply> hashes = client_.run(pipeline, arena);
      for (size_t i = 0; i < members.size(); ++i) add(members[i], hashes[i].elements);
    });
    rows_.flush();
  }

 private:
  std::vector<Member> list_members(std::span<const Reply> sets, Arena& arena) {
    Pipeline pipeline;
    std::vector<std::string_view> keys;
    for (const Reply& set : sets) {
      if (!seen_.emplace(set.text).second) continue;
      keys.push_back(set.text.substr(layout_.set_prefix().size()));
      pipeline.begin_request(set.text);
      pipeline.add_command({"ZRANGE", set.text, "0", "-1", "WITHSCORES"});
    }
    const std::vector<Reply> ranges = client_.run(pipeline, arena);
    std::vector<Member> members;
    for (size_t i = 0; i < keys.size(); ++i) {
      const std::span<const Reply> entries = ranges[i].elements;
      for (size_t e = 0; e + 1 < entries.size(); e += 2) {
        if (const auto millis = layout_.checked_score(keys[i], entries[e].text, entries[e + 1].text))
          members.push_back(
              {keys[i], entries[e].text, *millis == 0 ? kSinceAlways : *millis * kMicrosPerMilli});
      }
    }
    return members;
  }

  void add(const Member& member, std::span<const Reply> fields) {
    const auto parts = key_parts(member.key);
    if (fields.empty() || parts.size() != table_.key.size()) return;  // or of a table whose name starts alike
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i]) rows_.add_text(table_.key[i], *parts[i], table_.zone);
    }
    bool is_delete = false;
    for (size_t f = 0; f + 1 < fields.size(); f += 2)
      is_delete |= fields[f].text == kDeletedField && fields[f + 1].text == "1";
    for (size_t f = 0; f + 1 < fields.size() && !is_delete; f += 2) {
      const auto column = fields_.find(fields[f].text);
      const std::string_view text = fields[f + 1].text;
      if (column != fields_.end()) rows_.add_text(column->second, text.empty() ? "" : text, table_.zone);
    }
    rows_.column(time_column_).append<int64_t>(member.time);
    rows_.column(time_column_ + 1).append<int64_t>(is_delete ? 1 : 0);
    rows_.end_row();
  }

  Client& client_;
  Layout& layout_;
  const TargetTable& table_;
  size_t time_column_;
  RowCollector rows_;
  absl::flat_hash_map<std::string_view, size_t> fields_;
  /// SCAN may give a key twice.
  absl::flat_hash_set<std::string> seen_;
};

}  // namespace

void scan_versions(Client& client, Layout& layout, const TargetTable& table, const BatchVisitor& visit) {
  Scan(client, layout, table, visit).run();
}

}  // namespace widen::redis
