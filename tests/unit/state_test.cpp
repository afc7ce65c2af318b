#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <random>

#include "data/error.h"
#include "data/parallel.h"
#include "state/keyed_rows.h"

namespace widen {
namespace {

class State : public testing::Test {
 protected:
  ~State() override { std::filesystem::remove_all(folder_); }

  std::string refusal() const {
    try {
      Store store(folder_, Store::Mode::Keep);
      const RowStore rows(store, "rows");
    } catch (const RunError& error) {
      return error.what();
    }
    return "none";
  }

  const std::filesystem::path folder_ = "/dev/shm/widen-state-" + std::to_string(getpid());
};

Batch integers(const std::vector<int64_t>& values) {
  Column column(Physical::Int64);
  for (const int64_t value : values) column.append<int64_t>(value);
  return {{share(std::move(column))}, values.size()};
}

TEST_F(State, KeysOfEverySizeKeepTheirIdsThroughErasuresAndRestarts) {
  std::mt19937_64 random(1);
  std::map<int64_t, RowId> model;
  for (int restart = 0; restart < 8; ++restart) {
    Store store(folder_, Store::Mode::Keep);
    KeyedRows keys(store, "keys", {Physical::Int64});
    for (int round = 0; round < 6; ++round) {
      // Near and far from the array, negative, and at the end of the range.
      std::vector<int64_t> values(2000);
      const std::vector<int64_t> starts = {0,     2'090'000,        2'200'000,
                                           -9000, int64_t{1} << 40, INT64_MAX - 9000};
      for (int64_t& value : values)
        value = starts[random() % starts.size()] + static_cast<int64_t>(random() % 9000);
      const Ids found = keys.find(integers(values));
      for (size_t i = 0; i < values.size(); ++i)
        ASSERT_EQ(found[i], model.contains(values[i]) ? model[values[i]] : kNoId);
      Selection created;
      const Ids ids = keys.intern(integers(values), created);
      for (size_t i = 0; i < values.size(); ++i)
        ASSERT_EQ(model.emplace(values[i], ids[i]).first->second, ids[i]);
      std::erase_if(model,
                    [&](const auto& entry) { return random() % 8 == 0 && (keys.erase(entry.second), true); });
      ASSERT_EQ(keys.rows().size(), model.size());
      store.commit({});
    }
  }
}

TEST_F(State, NullIsAKeyOfItsOwn) {
  Store store(folder_, Store::Mode::Keep);
  KeyedRows keys(store, "keys", {Physical::Int64});
  const Batch null{{share(Column::all_null(Physical::Int64, 1))}, 1};
  Selection created;
  // The array starts far from zero, so zero, which is also what a NULL holds, is hashed.
  const Ids others = keys.intern(integers({int64_t{1} << 40, 0}), created);
  EXPECT_EQ(keys.find(null)[0], kNoId);
  created.clear();
  const RowId id = keys.intern(null, created)[0];
  EXPECT_EQ(created.size(), 1);
  EXPECT_EQ(keys.find(null)[0], id);
  keys.erase(id);
  EXPECT_EQ(keys.find(null)[0], kNoId);
  EXPECT_EQ(keys.find(integers({0}))[0], others[1]);
}

TEST_F(State, LargeBatchesComeBackWholeOnAnyNumberOfThreads) {
  constexpr size_t kRows = 20'001;
  std::mt19937_64 random(1);
  Column names(Physical::String);
  Column numbers(Physical::Int64);
  for (size_t row = 0; row < kRows; ++row) {
    const size_t length = row % 5000 == 7 ? 2 * kChunkBytes : random() % 300;
    row == 9 ? names.append_null() : names.append_text(std::to_string(row) + std::string(length, 'x'));
    row % 7 == 0 ? numbers.append_null()
                 : numbers.append<int64_t>(static_cast<int64_t>(random() >> row % 64));
  }
  const Batch rows{{share(std::move(names)), share(std::move(numbers))}, kRows};
  const Selection all = row_range(0, kRows);
  size_t new_rows = kRows;
  for (const size_t threads : {size_t{5}, size_t{1}, cores_at_hand()}) {
    set_thread_count(threads);
    Store store(folder_, Store::Mode::Keep);
    KeyedRows set(store, "set", {Physical::String, Physical::Int64});
    Selection created;
    const Batch stored = set.rows().get(set.intern(rows, created));
    EXPECT_EQ(created.size(), std::exchange(new_rows, 0));
    Buffer<uint8_t> differs(kRows, 0);
    for (size_t c = 0; c < 2; ++c) mark_different(rows[c], all, stored[c], all, differs);
    EXPECT_EQ(std::ranges::count(differs, 0), kRows);
    store.commit({});
  }
}

TEST_F(State, EndlessUpdatesStopGrowingTheFile) {
  Store store(folder_, Store::Mode::Keep);
  RowStore rows(store, "rows", {Physical::Int64});
  Ids ids(20'000);
  for (RowId id = 0; id < ids.size(); ++id) ids[id] = id;
  std::vector<uintmax_t> sizes;
  for (int64_t round = 1000; round < 1200; ++round) {
    rows.put(IdsView(ids).first(round == 1000 ? ids.size() : ids.size() / 2),
             integers(std::vector<int64_t>(ids.size(), round)));
    store.commit({});
    sizes.push_back(std::filesystem::file_size(folder_ / "data.mdb"));
  }
  EXPECT_LE(sizes.back(), sizes[40] * 5 / 4);
  const Batch last = rows.get(ids);
  EXPECT_EQ(last[0].at<int64_t>(0), 1199);
  EXPECT_EQ(last[0].at<int64_t>(ids.size() - 1), 1000);
}

TEST_F(State, DamageIsNamedAndNeverReadAsData) {
  {
    Store store(folder_, Store::Mode::Keep);
    RowStore rows(store, "rows");
    rows.put(0, std::string(100, 'x') + "needle");
    store.commit({});
  }
  EXPECT_EQ(refusal(), "none");
  std::fstream file(folder_ / "data.mdb", std::ios::in | std::ios::out | std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  file.seekp(static_cast<std::streamoff>(bytes.find("needle"))).put('N').flush();
  EXPECT_NE(refusal().find("is damaged"), std::string::npos);
}

TEST_F(State, ALockedOrNewerFolderIsRefused) {
  {
    const Store holder(folder_, Store::Mode::Keep);
    EXPECT_NE(refusal().find("another widen is using it"), std::string::npos);
  }
  std::ofstream(folder_ / "FORMAT") << "widen state format " << Store::kFormatVersion + 1 << "\n";
  EXPECT_NE(refusal().find("Use a newer widen"), std::string::npos);
}

}  // namespace
}  // namespace widen
