#include "connectors/redis/fetcher.h"

#include <fmt/core.h>

#include "connectors/redis/layout.h"
#include "connectors/redis/row_reader.h"

namespace widen::redis {
namespace {

constexpr size_t kHashesPerPipeline = 16384;

struct Member {
  uint32_t key_row;
  int64_t time;
  std::string_view name;
};

class RedisFetcher : public Fetcher {
 public:
  RedisFetcher(const SourceTable& table, bool all_versions)
      : table_(table),
        all_versions_(all_versions),
        settings_(read_settings(table.options)),
        layout_(table, settings_),
        client_(settings_.deployment) {}

  /// Reads two keys that need not exist, which tests the user's permissions.
  void check() override {
    open();
    Pipeline pipeline;
    add_range(layout_.set_name(""), true, pipeline);
    add_hash(layout_.hash_name(""), pipeline);
    Arena arena;
    client_.run(pipeline, arena);
  }

  void open() override { client_.connect(); }

  Fetched fetch(const Batch& keys) override {
    const Column texts = layout_.key_texts(keys);
    RowReader reader(table_, keys);
    const Selection unanswered = read(texts, row_range(0, keys.rows), all_versions_, reader);
    // The newest member of these has no hash, so it is no version, and an older one may be the latest.
    if (!all_versions_ && !unanswered.empty()) read(texts, unanswered, true, reader);
    return reader.finish();
  }

 private:
  /// Returns the keys of the members that have no hash.
  Selection read(const Column& keys, SelectionView rows, bool all_members, RowReader& reader) {
    Arena names;
    const std::vector<Member> members = list_members(keys, rows, all_members, names, reader);
    std::vector<bool> is_answered(keys.size());
    Selection without_hash;
    for (size_t begin = 0; begin < members.size(); begin += kHashesPerPipeline) {
      const std::span part(&members[begin], std::min(kHashesPerPipeline, members.size() - begin));
      Pipeline pipeline;
      for (const Member& member : part) add_hash(layout_.hash_name(member.name), pipeline);
      Arena arena;
      const std::vector<Reply> hashes = client_.run(pipeline, arena);
      for (size_t i = 0; i < part.size(); ++i) {
        const uint32_t key = part[i].key_row;
        if (!hashes[i].is_error && hashes[i].elements.empty()) {
          without_hash.push_back(key);
        } else if (all_versions_ || !is_answered[key]) {
          is_answered[key] = true;
          add_version(part[i], hashes[i], reader);
        }
      }
    }
    return without_hash;
  }

  /// Each key's members are oldest first if all versions are wanted, and else newest first.
  std::vector<Member> list_members(const Column& keys, SelectionView rows, bool all_members, Arena& arena,
                                   RowReader& reader) {
    Pipeline pipeline;
    for (const uint32_t row : rows) add_range(layout_.set_name(keys.text(row)), all_members, pipeline);
    const std::vector<Reply> sets = client_.run(pipeline, arena);
    std::vector<Member> members;
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string_view key = keys.text(rows[i]);
      const auto refuse = [&](std::string cause, std::string record) {
        reader.add_bad({.position = fmt::format("the key {}", layout_.set_name(key)),
                        .cause = std::move(cause),
                        .record = std::move(record)});
      };
      if (sets[i].is_error) refuse("it is not a sorted set", "");
      const std::span<const Reply> entries = sets[i].elements;
      for (size_t e = 0; e + 1 < entries.size(); e += 2) {
        const std::string_view name = entries[e].text;
        const std::string_view score = entries[e + 1].text;
        if (const std::optional<int64_t> millis = layout_.checked_score(key, name, score)) {
          const bool is_since_always = all_versions_ && e == 0 && *millis == 0;
          members.push_back({rows[i], is_since_always ? kSinceAlways : *millis * kMicrosPerMilli, name});
        } else {
          refuse(fmt::format("its member {} is not <key>:<ts> with the score <ts>, in epoch milliseconds",
                             excerpt(name)),
                 fmt::format("{} {}", score, name));
        }
      }
    }
    return members;
  }

  void add_version(const Member& member, const Reply& hash, RowReader& reader) {
    const std::string_view name = layout_.hash_name(member.name);
    if (!hash.is_error) return reader.add(member.key_row, member.time, name, hash.elements);
    reader.add_bad({.position = fmt::format("the key {}", name), .cause = "it is not a hash"});
  }

  void add_range(std::string_view set, bool all_members, Pipeline& pipeline) const {
    pipeline.begin_request(set);
    pipeline.add_command(
        {all_versions_ ? "ZRANGE" : "ZREVRANGE", set, "0", all_members ? "-1" : "0", "WITHSCORES"});
  }

  static void add_hash(std::string_view hash, Pipeline& pipeline) {
    pipeline.begin_request(hash);
    pipeline.add_command({"HGETALL", hash});
  }

  SourceTable table_;
  bool all_versions_;
  Settings settings_;
  Layout layout_;
  Client client_;
};

}  // namespace

std::unique_ptr<Fetcher> make_fetcher(const SourceTable& table, bool all_versions) {
  return std::make_unique<RedisFetcher>(table, all_versions);
}

}  // namespace widen::redis
