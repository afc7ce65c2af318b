// A key's set and its hashes may be on different nodes, so no transaction holds both. Order keeps readers
// right instead: a hash is there before its member is added, and stays for a while after it is removed.
//
// Members are added and pruned in one script, by a horizon that only moves forward. So a version that one
// writer has pruned never shows again when another writer repeats it, and any order ends in the same keys.
#include "connectors/redis/target.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "connectors/redis/layout.h"
#include "connectors/redis/scan.h"

namespace widen::redis {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kVersionsPerPipeline = 4096;
/// Outside a cluster, one transaction or script takes this many. Other clients wait while it runs.
constexpr size_t kVersionsPerRequest = 64;
/// How long a reader has to get from a member to its hash, if the member is pruned meanwhile.
constexpr std::chrono::milliseconds kGrace{1000};

/// KEYS are sets. ARGV is the retention ('' keeps only the newest version), the prefix of the hashes ('' if
/// they may be on other nodes), the grace, and then a score and a member for each set. It returns the
/// members that it removed. It is sent whole each time, so it needs no script cache.
constexpr std::string_view kAddAndPrune = R"(
local retention, hashes, grace, removed = tonumber(ARGV[1]), ARGV[2], ARGV[3], {}
local now = retention and redis.call('TIME')[1] * 1000
for i, set in ipairs(KEYS) do
  redis.call('ZADD', set, ARGV[2 * i + 2], ARGV[2 * i + 3])
  local horizon = '+inf'
  if retention then
    horizon = math.min(now, redis.call('ZREVRANGE', set, 0, 0, 'WITHSCORES')[2]) - retention
  end
  local ended = redis.call('ZCOUNT', set, '-inf', horizon) - 1
  if ended > 0 then
    for _, member in ipairs(redis.call('ZRANGE', set, 0, ended - 1)) do
      removed[#removed + 1] = member
      if hashes ~= '' then redis.call('PEXPIRE', hashes .. member, grace) end
    end
    redis.call('ZREMRANGEBYRANK', set, 0, ended - 1)
  end
end
return removed)";

struct Version {
  const Batch* rows;
  size_t row;
  std::string_view key;
  int64_t time;
  bool is_delete;
};

class RedisTarget : public Target {
 public:
  explicit RedisTarget(const TargetTable& table)
      : table_(table),
        field_count_(table.columns.size() - 2),
        settings_(read_settings(table.options)),
        layout_(table, settings_),
        client_(settings_.deployment) {}

  /// When a run has ended, the hashes that it pruned are gone.
  ~RedisTarget() override { std::this_thread::sleep_until(last_expiry_); }

  void check() override { client_.connect(); }
  void open(const Writer& /*writer*/) override { client_.connect(); }

  std::string deliver(std::span<const TargetChanges> steps) override {
    std::deque<Column> keys;
    const std::vector<Version> versions = net_versions(steps, keys);
    for (size_t begin = 0; begin < versions.size(); begin += kVersionsPerPipeline) {
      const std::span part(&versions[begin], std::min(kVersionsPerPipeline, versions.size() - begin));
      write_hashes(part);
      prunes() ? add_and_prune(part) : add_members(part);
    }
    return "";
  }

  /// A version that was pruned cannot be told from one that was lost.
  Abilities abilities() override { return {.reads = !prunes(), .is_shared = true}; }

  void read_rows(const std::function<void(const Batch&)>& visit) override {
    client_.connect();
    scan_versions(client_, layout_, table_, visit);
  }

 private:
  bool prunes() const { return settings_.only_latest || settings_.retention; }

  /// Of the versions that would overwrite each other, only the latest: steps that come again must not show
  /// an old value after a newer one. The result points into `keys`.
  std::vector<Version> net_versions(std::span<const TargetChanges> steps, std::deque<Column>& keys) {
    std::vector<Version> versions;
    absl::flat_hash_map<std::pair<std::string_view, int64_t>, size_t> places;
    for (const TargetChanges& step : steps) {
      for (const Batch* rows : {&step.deleted, &step.written}) {
        if (rows->rows == 0) continue;
        const Column& texts = keys.emplace_back(layout_.key_texts(select_columns(*rows, table_.key)));
        const auto times = (*rows)[field_count_].values<int64_t>();
        const auto deletes = (*rows)[field_count_ + 1].values<int64_t>();
        for (size_t row = 0; row < rows->rows; ++row) {
          const Version version{rows, row, texts.text(row), times[row],
                                rows == &step.deleted || deletes[row] != 0};
          const auto [place, is_new] =
              places.try_emplace({version.key, score_of(version.time)}, versions.size());
          if (is_new) versions.push_back(version);
          if (version.time >= versions[place->second].time) versions[place->second] = version;
        }
      }
    }
    return versions;
  }

  /// Calls `add` with as many versions as one request may hold.
  template <typename Add>
  void in_requests(std::span<const Version> versions, Add add) const {
    const size_t most = client_.is_cluster() ? 1 : kVersionsPerRequest;
    for (size_t begin = 0; begin < versions.size(); begin += most)
      add(versions.subspan(begin, std::min(most, versions.size() - begin)));
  }

  std::string_view member_of(const Version& version) {
    return layout_.member(version.key, score_of(version.time));
  }

  void write_hashes(std::span<const Version> versions) {
    Pipeline pipeline;
    in_requests(versions, [&](std::span<const Version> group) {
      pipeline.begin_request(layout_.hash_name(member_of(group[0])));
      pipeline.add_command({"MULTI"});
      pipeline.begin_command(1 + group.size());
      pipeline.add_word("DEL");
      for (const Version& version : group) pipeline.add_word(layout_.hash_name(member_of(version)));
      for (const Version& version : group) add_fields(version, pipeline);
      pipeline.add_command({"EXEC"});
    });
    Arena arena;
    run(pipeline, arena);
  }

  void add_fields(const Version& version, Pipeline& pipeline) {
    const std::string_view hash = layout_.hash_name(member_of(version));
    const Batch& rows = *version.rows;
    size_t fields = 0;
    for (size_t c = 0; c < field_count_ && !version.is_delete; ++c)
      fields += rows[c].is_null(version.row) ? 0 : 1;
    // Redis has no empty hash, so a row of nothing but NULLs says that it is no delete.
    if (fields == 0)
      return pipeline.add_command({"HSET", hash, kDeletedField, version.is_delete ? "1" : "0"});
    pipeline.begin_command(2 + 2 * fields);
    pipeline.add_word("HSET");
    pipeline.add_word(hash);
    for (size_t c = 0; c < field_count_; ++c) {
      if (rows[c].is_null(version.row)) continue;
      pipeline.add_word(table_.columns[c].name);
      pipeline.add_word(layout_.text(c, rows[c], version.row));
    }
  }

  void add_members(std::span<const Version> versions) {
    Pipeline pipeline;
    for (const Version& version : versions) {
      const std::string_view set = layout_.set_name(version.key);
      const std::string_view member = member_of(version);
      pipeline.begin_request(set);
      pipeline.add_command({"ZADD", set, score_text(member), member});
    }
    Arena arena;
    run(pipeline, arena);
  }

  void add_and_prune(std::span<const Version> versions) {
    Pipeline pipeline;
    in_requests(versions, [&](std::span<const Version> group) { add_script(group, pipeline); });
    Arena arena;
    const std::string grace = std::to_string(kGrace.count());
    bool has_pruned = false;
    for (const Reply& removed : run(pipeline, arena)) {
      has_pruned |= !removed.elements.empty();
      if (!client_.is_cluster()) continue;
      for (const Reply& member : removed.elements) {
        const std::string_view hash = layout_.hash_name(member.text);
        expiries_.begin_request(hash);
        expiries_.add_command({"PEXPIRE", hash, grace});
      }
    }
    if (expiries_.size() > 0) run(expiries_, arena);
    expiries_ = {};
    if (has_pruned) last_expiry_ = Clock::now() + kGrace;
  }

  void add_script(std::span<const Version> group, Pipeline& pipeline) {
    pipeline.begin_request(layout_.set_name(group[0].key));
    pipeline.begin_command(6 + 3 * group.size());
    pipeline.add_word("EVAL");
    pipeline.add_word(kAddAndPrune);
    pipeline.add_word(std::to_string(group.size()));
    for (const Version& version : group) pipeline.add_word(layout_.set_name(version.key));
    pipeline.add_word(settings_.retention ? std::to_string(settings_.retention->count()) : "");
    pipeline.add_word(client_.is_cluster() ? "" : layout_.hash_prefix());
    pipeline.add_word(std::to_string(kGrace.count()));
    for (const Version& version : group) {
      const std::string_view member = member_of(version);
      pipeline.add_word(score_text(member));
      pipeline.add_word(member);
    }
  }

  std::vector<Reply> run(const Pipeline& pipeline, Arena& arena) {
    std::vector<Reply> replies = client_.run(pipeline, arena);
    if (std::ranges::none_of(replies, &Reply::is_error)) return replies;
    throw RunError(
        fmt::format("cannot write {}: a Redis key that starts with {} is not a sorted set.\n"
                    "  Delete it and run again, or set 'key-prefix'.",
                    table_.name, excerpt(layout_.set_prefix())));
  }

  TargetTable table_;
  /// The columns before the version's time and its delete flag.
  size_t field_count_;
  Settings settings_;
  Layout layout_;
  Client client_;
  /// For the hashes of members that are removed already. It outlasts a failed attempt.
  Pipeline expiries_;
  Clock::time_point last_expiry_;
};

}  // namespace

std::unique_ptr<Target> make_target(const TargetTable& table) {
  if (!table.has_versions) throw std::logic_error("a Redis target was not given versions");
  return std::make_unique<RedisTarget>(table);
}

}  // namespace widen::redis
