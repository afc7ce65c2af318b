// The promise itself. Each seed picks some queries, a history, the size of every batch and repair slice,
// and the points of every commit and crash. After each step, every target must equal the batch answer.
// WIDEN_SEEDS=10000 runs more seeds.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>

#include "data/text.h"
#include "operators/graph.h"
#include "plan/planner.h"
#include "promise/history.h"
#include "runtime/target_changes.h"
#include "sql/parser.h"

namespace widen::test {
namespace {

struct Query {
  std::string name;
  std::string key;
  std::string sql;
  std::string batch_sql;
};

std::vector<Query> read_queries() {
  std::ifstream file(std::string(WIDEN_UNIT_FOLDER) + "/promise/queries.txt");
  std::vector<Query> queries;
  std::string* text = nullptr;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("== ")) {
      const std::pair<std::string, std::string> head = absl::StrSplit(line.substr(3), " KEY ");
      text = &queries.emplace_back(Query{head.first, head.second}).sql;
    } else if (line == "--") {
      text = &queries.back().batch_sql;
    } else if (text != nullptr) {
      *text += line + "\n";
    }
  }
  return queries;
}

/// One spelling for a value, whichever engine gave it.
Cell canonical(Cell cell) {
  double number = 0;
  if (cell && absl::SimpleAtod(*cell, &number))
    return fmt::format("{:.4f}", std::round(number * 1e4 + 0.0123) / 1e4 + 0.0);
  return cell && cell->starts_with("2024-") ? cell->substr(0, 19) : cell;
}

Row row_at(const Batch& batch, size_t index, const Schema& columns) {
  Row row;
  for (size_t c = 0; c < columns.size(); ++c) {
    row.push_back(batch[c].is_null(index) ? Cell() : value_text(batch[c], index, columns[c].type));
  }
  return row;
}

/// A keyed target that trusts nothing: what is deleted or replaced must be exactly what it holds.
class StrictTarget {
 public:
  explicit StrictTarget(const TargetTable& table) : table_(&table) {}

  void apply(const TargetChanges& step) {
    std::set<Row> seen;
    for (size_t i = 0; i < step.deleted.rows; ++i)
      seen.insert(remove(row_at(step.deleted, i, table_->columns)));
    for (size_t i = 0; i < step.written.rows; ++i) {
      const Row row = row_at(step.written, i, table_->columns);
      if (i < step.replaced.rows) {
        const Row old = row_at(step.replaced, i, table_->columns);
        EXPECT_EQ(remove(old), key_of(row)) << table_->name;
        EXPECT_NE(old, row) << table_->name << " got a change that changes nothing";
      }
      EXPECT_TRUE(seen.insert(key_of(row)).second) << table_->name << " got one key twice in a step";
      EXPECT_TRUE(rows_.emplace(key_of(row), row).second)
          << table_->name << " got an insert for a key that it has";
    }
  }

  std::vector<Row> rows() const {
    std::vector<Row> rows;
    for (const auto& entry : rows_)
      rows.emplace_back(entry.second.begin(), entry.second.end() - (table_->hidden_key ? 1 : 0));
    return rows;
  }

 private:
  Row key_of(const Row& row) const {
    Row key;
    for (const size_t column : table_->key) key.push_back(row[column]);
    return key;
  }

  Row remove(const Row& row) {
    EXPECT_EQ(rows_[key_of(row)], row) << table_->name << " was asked to withdraw a row that it never got";
    rows_.erase(key_of(row));
    return key_of(row);
  }

  const TargetTable* table_;
  std::map<Row, Row> rows_;
};

class Simulation {
 public:
  Simulation(uint32_t seed, const std::vector<Query>& all) : random_(seed), history_(random_) {
    std::string text = History::declarations();
    queries_.push_back(all[seed % all.size()]);
    for (const Query& query : all) {
      if (random_() % 12 == 0 && query.name != queries_[0].name) queries_.push_back(query);
    }
    for (const Query& query : queries_) {
      const std::string key = query.key.empty() ? "" : "(PRIMARY KEY (" + query.key + ") NOT ENFORCED)";
      text += fmt::format("CREATE TABLE `{}` {} WITH ('connector' = 'test') AS {};\n", query.name, key,
                          query.sql);
    }
    TestResolver resolver;
    plan_ = plan::make_plan(sql::parse(std::make_shared<SqlFile>(SqlFile{"promise.sql", text})),
                            {"promise.sql"}, resolver);
    for (const plan::Target& target : plan_.targets) targets_.emplace_back(target.table);
    durable_.positions.resize(plan_.sources.size());
    std::filesystem::remove_all(folder_);
    restart();
  }
  ~Simulation() { std::filesystem::remove_all(folder_); }

  void step() {
    history_.grow();
    for (int crashes = 0; !is_caught_up();) {
      const size_t action = random_() % 20;
      if (action == 0 && ++crashes < 4) {
        restart();
      } else if (action < 4) {
        commit();
      } else if (action < 10) {
        graph_->repair();
      } else {
        read(random_() % plan_.sources.size());
      }
    }
    commit();
    for (size_t i = 0; i < queries_.size(); ++i) {
      const Query& query = queries_[i];
      EXPECT_EQ(sorted(targets_[i].rows()),
                sorted(history_.answer(query.batch_sql.empty() ? query.sql : query.batch_sql)))
          << query.name;
    }
  }

 private:
  /// What a commit holds beside the operators' state.
  struct Progress {
    std::vector<size_t> positions;
    int64_t sequence = 0;
  };

  static std::vector<Row> sorted(std::vector<Row> rows) {
    for (Row& row : rows) std::transform(row.begin(), row.end(), row.begin(), canonical);
    std::sort(rows.begin(), rows.end());
    return rows;
  }

  const std::vector<Change>& changes_of(size_t source) {
    return history_.changes_of(plan_.sources[source].table.name);
  }

  bool is_caught_up() {
    for (size_t source = 0; source < plan_.sources.size(); ++source) {
      if (progress_.positions[source] < changes_of(source).size()) return false;
    }
    return !graph_->has_repairs();
  }

  void read(size_t source) {
    const SourceTable& table = plan_.sources[source].table;
    const std::vector<Change>& all = changes_of(source);
    size_t& position = progress_.positions[source];
    if (position < all.size() && all[position].truncates)
      return graph_->truncate(source, all[position++].commit_time, {});

    std::vector<Column> columns = empty_columns(table.columns);
    SourceChanges changes;
    for (size_t left = 1 + random_() % (random_() % 2 == 0 ? 3 : 40);
         left > 0 && position < all.size() && !all[position].truncates; --left) {
      const Change& change = all[position++];
      for (size_t c = 0; c < columns.size(); ++c) {
        const Type& type = table.columns[c].type;
        if (!change.row[c] || !text_parser(type)(*change.row[c], type, {}, columns[c]))
          columns[c].append_null();
      }
      changes.kinds.push_back(change.kind);
      changes.commit_times.push_back(change.commit_time);
    }
    changes.rows = keep_columns(make_batch(std::move(columns), changes.kinds.size()), table.needed);
    graph_->apply(source, changes, {progress_.sequence});
    progress_.sequence += static_cast<int64_t>(changes.rows.rows);
  }

  void commit() {
    store_->commit({});
    durable_ = progress_;
    for (const auto& [target, bytes] : std::exchange(outbox_, {})) {
      std::string_view stored(bytes.data(), bytes.size());
      targets_[target].apply(decode_step(stored));
    }
  }

  /// Loses all that was not committed.
  void restart() {
    graph_.reset();
    store_.emplace(folder_, Store::Mode::Keep);
    outbox_.clear();
    progress_ = durable_;
    graph_.emplace(plan_, *store_, 1 + random_() % 9, [this](size_t target, const Delta& delta) {
      const TargetTable& table = plan_.targets[target].table;
      outbox_.emplace_back(target,
                           encode_step(target_changes(delta, table, column_range(0, table.columns.size()))));
    });
  }

  // In memory, since thousands of commits would wait for a disk.
  const std::filesystem::path folder_ = "/dev/shm/widen-promise-" + std::to_string(getpid());
  std::mt19937 random_;
  History history_;
  std::vector<Query> queries_;
  plan::Plan plan_;
  std::optional<Store> store_;
  std::optional<Graph> graph_;
  Progress progress_;
  Progress durable_;
  std::vector<std::pair<size_t, Buffer<char>>> outbox_;
  std::vector<StrictTarget> targets_;
};

TEST(Promise, EveryTargetEqualsTheBatchAnswer) {
  const std::vector<Query> queries = read_queries();
  ASSERT_GT(queries.size(), 40);
  const char* wanted = std::getenv("WIDEN_SEEDS");
  const size_t seeds = wanted != nullptr ? std::stoul(wanted) : 4 * queries.size();
  for (uint32_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
    Simulation simulation(seed, queries);
    // Some histories are long enough for the stores to be compacted.
    for (int step = 0; step < (seed % 50 == 49 ? 200 : 10) && !HasFailure(); ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      simulation.step();
    }
  }
}

}  // namespace
}  // namespace widen::test
