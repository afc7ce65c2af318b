#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <random>

#include "data/error.h"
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
      // Near and far from the array, negative, and too long for a word.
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
  std::ofstream(folder_ / "FORMAT") << "widen state format 2\n";
  EXPECT_NE(refusal().find("Use a newer widen"), std::string::npos);
}

}  // namespace
}  // namespace widen
