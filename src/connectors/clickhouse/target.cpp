// Every change is an insert into a ReplacingMergeTree, which keeps the highest version of each sorting
// key. A step's versions are fixed, so an insert may be repeated, whole or in part, and in any order.
// A row that moves to another sorting key or partition leaves a delete marker at its old place. The
// marker's version is below the new row's, so that it cannot hide that row if the place is the same.
#include "connectors/clickhouse/target.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "connectors/clickhouse/alteration.h"
#include "connectors/clickhouse/reader.h"
#include "connectors/clickhouse/storage.h"
#include "connectors/clickhouse/syntax.h"
#include "connectors/clickhouse/view.h"

namespace widen::clickhouse {
namespace {

using Clock = std::chrono::steady_clock;

/// Each insert makes a part to merge, so few and large ones are cheapest. This bounds their memory.
constexpr size_t kInsertBytes = 64 << 20;
constexpr size_t kSmallInsertBytes = 1 << 20;
constexpr std::chrono::milliseconds kPauseBetweenSmallInserts{100};

ColumnPtr repeated(uint64_t value, size_t rows) {
  Column column(Physical::Int64, rows);
  std::ranges::fill(column.values<int64_t>(), static_cast<int64_t>(value));
  return share(std::move(column));
}

class ClickHouseTarget : public Target {
 public:
  explicit ClickHouseTarget(const TargetTable& table)
      : table_(table),
        settings_(settings_of_part(table)),
        client_(settings_.endpoint),
        site_{client_, settings_, table_},
        storage_(site_) {}

  void check() override { storage_.check(); }

  /// The receipt is the version of the last step that had rows, since an empty one leaves no trace.
  void open(const Writer& writer) override {
    last_written_ = writer.receipt.empty() ? 0 : std::stoull(writer.receipt);
    const Calendar calendar = ask_calendar(client_);
    Writer as_seen_in_rows = writer;
    as_seen_in_rows.confirmed_version = last_written_;
    stored_ = storage_.claim(as_seen_in_rows, change_id(table_, writer), calendar);
    if (writer.takes_over) last_written_ = storage_.ownership(stored_).version;
    table_.earlier_names.clear();
    took_over_ = writer.takes_over;
    layout_ = lay_out(table_, stored_, calendar);
    const std::string names =
        absl::StrJoin(layout_.columns, ", ",
                      [](std::string* out, const NativeColumn& column) { *out += quote_name(column.name); });
    statement_ = fmt::format("INSERT INTO {} ({}) FORMAT Native\n", site_.sql_name(stored_.name), names);
  }

  std::vector<size_t> old_columns() const override {
    try {
      Client client(settings_.endpoint);
      return Storage({client, settings_, table_}).columns_that_may_place_rows();
    } catch (const Unavailable&) {
      return column_range(0, table_.columns.size());  // open() waits for the server, and says so
    }
  }

  std::string deliver(std::span<const TargetChanges> steps) override {
    const Clock::time_point start = Clock::now();
    request_.clear();
    size_t sent_bytes = 0;
    for (const TargetChanges& step : steps) {
      add(step.deleted, step.version, true);
      add(moved_rows(step), step.version, true);
      add(step.written, step.version + 1, false);
      if (step.deleted.rows + step.written.rows > 0) last_written_ = step.version;
      if (request_.size() >= kInsertBytes) sent_bytes += send();
    }
    sent_bytes += send();
    if (sent_bytes > 0 && sent_bytes < kSmallInsertBytes) let_steps_gather(start);
    return std::to_string(last_written_);
  }

  uint64_t highest_version() override { return storage_.ownership(stored_).version + 1; }

  Abilities abilities() override { return {.reads = true, .shadows = !View(site_).users_table()}; }

  void read_rows(const std::function<void(const Batch&)>& visit) override {
    if (const auto stored = storage_.find_readable()) read_current_rows(site_, *stored, visit);
  }

  void publish() override { View(site_).publish(); }

 private:
  /// The changed rows that have left their place, as they would be at that place.
  Batch moved_rows(const TargetChanges& step) const {
    if (step.replaced.rows == 0 || layout_.placing_columns.empty()) return {};
    const Selection rows = row_range(0, step.replaced.rows);
    Buffer<uint8_t> differs(rows.size(), 0);
    Batch at_old_places = step.written;
    for (const size_t column : layout_.placing_columns) {
      if (step.replaced.columns[column]) {
        mark_different(step.replaced[column], rows, step.written[column], rows, differs);
        at_old_places.columns[column] = step.replaced.columns[column];
      } else if (!took_over_) {
        throw NotOurs(
            fmt::format("cannot write {}: it was sorted or partitioned anew while changes waited for it.\n"
                        "  Mend it with `widen verify --repair`.",
                        table_.name));
      }
    }
    Selection moved;
    for (const uint32_t row : rows) {
      if (differs[row] != 0) moved.push_back(row);
    }
    return take(at_old_places, moved);
  }

  void add(Batch rows, uint64_t version, bool as_deleted) {
    if (rows.rows == 0) return;
    rows.columns.push_back(repeated(version, rows.rows));
    rows.columns.push_back(repeated(as_deleted ? 1 : 0, rows.rows));
    if (request_.empty()) request_.append(statement_);
    try {
      append_block(layout_.columns, rows, as_deleted, request_);
    } catch (const CannotHold& error) {
      throw RunError(
          fmt::format("cannot write {}: {}.\n  Widen the column and run again; no row is lost:\n"
                      "  ALTER TABLE {} MODIFY COLUMN {} {}",
                      table_.name, error.what(), site_.sql_name(stored_.name), quote_name(error.field.name),
                      type_for(error.field.type, table_.zone)));
    }
  }

  size_t send() {
    const size_t bytes = request_.size();
    if (bytes > 0) client_.insert(request_);
    request_.clear();
    return bytes;
  }

  /// A steady trickle would make parts faster than the server merges them. A lone change is not delayed.
  void let_steps_gather(Clock::time_point start) {
    if (start - last_small_insert_ < kPauseBetweenSmallInserts) {
      std::this_thread::sleep_until(start + kPauseBetweenSmallInserts);
    }
    last_small_insert_ = Clock::now();
  }

  TargetTable table_;
  Settings settings_;
  Client client_;
  Site site_;
  Storage storage_;
  StoredTable stored_;
  Layout layout_;
  std::string statement_;
  Buffer<char> request_;
  uint64_t last_written_ = 0;
  bool took_over_ = false;
  Clock::time_point last_small_insert_;
};

}  // namespace

std::unique_ptr<Target> make_target(const TargetTable& table) {
  return std::make_unique<ClickHouseTarget>(table);
}

}  // namespace widen::clickhouse
