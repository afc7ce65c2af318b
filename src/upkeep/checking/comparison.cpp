#include "upkeep/checking/comparison.h"

#include <future>

#include "state/keyed_rows.h"

namespace widen::upkeep {
namespace {

constexpr size_t kRanges = size_t{1} << 20;

struct Checksums {
  Buffer<uint64_t> sums = Buffer<uint64_t>(kRanges, 0);
  uint64_t rows = 0;
};

Checksums checksums_of(const Listing& listing, const RowKeys& keys) {
  Checksums checksums;
  listing([&](const Batch& rows) {
    const Buffer<uint64_t> places = hashes_of(keys.keys_of(rows));
    const Buffer<uint64_t> values = hashes_of(keys.values_of(rows));
    for (size_t row = 0; row < rows.rows; ++row)
      checksums.sums[places[row] % kRanges] += values[row] ^ (places[row] >> 1);
    checksums.rows += rows.rows;
  });
  return checksums;
}

/// The rows of the ranges that differ, on disk.
class Suspects {
 public:
  Suspects(Store& store, const TargetTable& table, const RowKeys& keys)
      : store_(store),
        keys_(keys),
        layout_(layout_of(table.columns, std::vector(table.columns.size(), true))),
        index_(store, "keys", {Physical::String}),
        expected_(store, "expected", layout_),
        wrong_(store, "wrong", layout_),
        extra_(store, "extra", layout_) {}

  void expect(const Batch& rows) {
    Selection created;
    const Ids ids = index_.intern({{share(keys_.keys_of(rows))}, rows.rows}, created);
    const Buffer<uint64_t> values = hashes_of(keys_.values_of(rows));
    expected_.put(ids, rows);
    wanted_.grow_to(expected_.id_limit(), {});
    for (size_t row = 0; row < rows.rows; ++row)
      wanted_[ids[row]] = {values[row], keys_.is_by_value() ? wanted_[ids[row]].count + 1 : 1};
    store_.commit_if_large();
  }

  void find(const Batch& rows) {
    const Ids ids = index_.find({{share(keys_.keys_of(rows))}, rows.rows});
    const Buffer<uint64_t> values = hashes_of(keys_.values_of(rows));
    const Column encoded = encode_rows(rows);
    for (size_t row = 0; row < rows.rows; ++row) {
      const RowId id = ids[row];
      const bool is_equal = id != kNoId && wanted_[id].value == values[row];
      if (is_equal && wanted_[id].count > 0) {
        --wanted_[id].count;
      } else if (id != kNoId && !is_equal && !wrong_.contains(id)) {
        wrong_.put(id, encoded.text(row));
      } else {
        extra_.put(extra_.id_limit(), encoded.text(row));
      }
    }
    store_.commit_if_large();
  }

  void report(const std::function<void(const TargetChanges&)>& on_difference) {
    const Batch none = extra_.get({});
    extra_.for_each([&](IdsView ids) { on_difference({extra_.get(ids), none, none}); });
    // Beside the right row, a wrong one is a stray at another place of the sort order.
    wrong_.for_each([&](IdsView ids) {
      Ids strays;
      for (const RowId id : ids) {
        if (wanted_[id].count == 0) strays.push_back(id);
      }
      if (!strays.empty()) on_difference({wrong_.get(strays), none, none});
    });
    expected_.for_each([&](IdsView ids) {
      Ids different;
      Ids missing;
      for (const RowId id : ids) {
        for (uint64_t i = 0; i < wanted_[id].count; ++i)
          (wrong_.contains(id) ? different : missing).push_back(id);
      }
      const Batch replaced = wrong_.get(different);
      different.append(missing);
      if (!different.empty()) on_difference({none, expected_.get(different), replaced});
    });
  }

 private:
  struct Wanted {
    uint64_t value;
    /// How many such rows have not been found yet.
    uint64_t count;
  };

  Store& store_;
  const RowKeys& keys_;
  Layout layout_;
  KeyedRows index_;
  RowStore expected_;
  RowStore wrong_;
  RowStore extra_;
  Buffer<Wanted> wanted_;
};

}  // namespace

uint64_t compare_target(const Workshop& workshop, const TargetTable& table, const RowKeys& keys,
                        const Listing& expected,
                        const std::function<void(const TargetChanges&)>& on_difference) {
  const Listing actual = [&](const Visit& visit) {
    lone_target(table, workshop.make_connectors)->read_rows([&](const Batch& rows) {
      if (rows.rows > 0) visit(rows);
      workshop.pace();
    });
  };
  Checksums found;
  std::future<void> reading = std::async(std::launch::async, [&] {
    workshop.through_outages(table.name, [&] { found = checksums_of(actual, keys); });
  });
  const Checksums wanted = checksums_of(expected, keys);
  reading.get();
  if (std::ranges::equal(found.sums, wanted.sums)) return wanted.rows;

  const auto suspects_of = [&](const Batch& rows) {
    const Buffer<uint64_t> places = hashes_of(keys.keys_of(rows));
    Selection selection;
    for (uint32_t row = 0; row < rows.rows; ++row) {
      if (found.sums[places[row] % kRanges] != wanted.sums[places[row] % kRanges]) selection.push_back(row);
    }
    return take(rows, selection);
  };
  workshop.through_outages(table.name, [&] {
    const std::unique_ptr<Store> store = workshop.scratch();
    Suspects suspects(*store, table, keys);
    expected([&](const Batch& rows) { suspects.expect(suspects_of(rows)); });
    actual([&](const Batch& rows) { suspects.find(suspects_of(rows)); });
    suspects.report(on_difference);
  });
  return wanted.rows;
}

}  // namespace widen::upkeep
