#include "formats/change_builder.h"

#include <fmt/core.h>

#include <algorithm>

namespace widen {

ChangeBuilder::ChangeBuilder(const SourceTable& table, const Format& format)
    : table_(table), format_(format), context_(table.columns.size()) {
  for (size_t column = 0; column < table.columns.size(); ++column) {
    const Type& type = table.columns[column].type;
    const bool is_key = std::ranges::count(table.key, column) > 0;
    if (!table.needed[column] && !is_key) continue;
    slots_.push_back({column, ValueReader(type, format, table.zone, sign_of(table.columns[column], format)),
                      Column(type.physical()), is_key, is_key || !type.nullable});
  }
  if (format.is_changelog() && !table.key.empty()) shards_.emplace(Physical::String);
}

void ChangeBuilder::set_wire_type(size_t column, WireType wire) {
  const auto slot = std::ranges::lower_bound(slots_, column, {}, &Slot::column);
  if (slot != slots_.end() && slot->column == column) slot->reader.set_wire_type(wire);
}

void ChangeBuilder::add(ChangeKind kind, const Cells& cells, int64_t commit_time) {
  if (kind == ChangeKind::Delete) require_key("a delete");
  if ((rows() - record_start_) * slots_.size() >= kMaxRecordValues) [[unlikely]] {
    refuse_many_values();
  }
  for (Slot& slot : slots_) {
    const RawValue* value = cells[slot.column] != nullptr ? cells[slot.column] : context_[slot.column];
    try {
      if (value == nullptr || value->kind == RawKind::Null || !slot.reader.append(*value, slot.values)) {
        add_null(slot, kind, value == nullptr);
      }
    } catch (const Malformed& fault) {
      if (!format_.is_read_back) throw Malformed(fault.what(), table_.columns[slot.column].name);
      slot.values.append_null();
    }
  }
  kinds_.push_back(kind);
  commit_times_.push_back(commit_time != kNoCommitTime ? commit_time : context_commit_time_);
  if (shards_) shard_.empty() ? shards_->append_null() : shards_->append_text(shard_);
  if (emptied_at_ && kind == ChangeKind::Upsert) add(ChangeKind::Delete, cells, *emptied_at_);
}

void ChangeBuilder::add_null(Slot& slot, ChangeKind kind, bool is_missing) const {
  if (is_missing && !slot.is_key && fills_ != nullptr && (*fills_)[slot.column])
    return slot.values.append_rows(*(*fills_)[slot.column], 0, 1);
  if (slot.is_key || (slot.is_required && kind == ChangeKind::Upsert)) {
    throw Malformed(fmt::format("the {} column {}", slot.is_key ? "key" : "NOT NULL",
                                is_missing ? "is missing from the record" : "is NULL"));
  }
  if (is_missing && format_.fails_on_missing_field && kind == ChangeKind::Upsert) {
    throw Malformed(fmt::format("the field is missing, and '{}fail-on-missing-field' is on", format_.prefix));
  }
  slot.values.append_null();
}

void ChangeBuilder::add_update(const Cells& before, const Cells& after, int64_t commit_time) {
  require_key("an update");
  const bool key_changed = std::ranges::any_of(table_.key, [&](size_t column) {
    const RawValue* old = before[column];
    return old != nullptr && old->kind != RawKind::Null && after[column] != nullptr &&
           old->text != after[column]->text;
  });
  if (key_changed) add(ChangeKind::Delete, before, commit_time);
  if (!key_changed && table_.expires) updates_.push_back(static_cast<uint32_t>(rows()));
  add(ChangeKind::Upsert, after, commit_time);
}

void ChangeBuilder::empty_shard(int64_t commit_time) {
  require_key("a TRUNCATE or DROP");
  emptying_ = {std::string(shard_), commit_time};
}

void ChangeBuilder::require_key(std::string_view change) const {
  if (!table_.key.empty()) return;
  throw Malformed(fmt::format(
      "the record is {}, but the table has no key to find its row by. Declare PRIMARY KEY (...) NOT ENFORCED",
      change));
}

void ChangeBuilder::truncate(size_t rows) {
  for (Slot& slot : slots_) slot.values.truncate(rows);
  if (shards_) shards_->truncate(rows);
  while (!updates_.empty() && updates_.back() >= rows) updates_.pop_back();
  kinds_.resize(rows);
  commit_times_.resize(rows);
}

SourceChanges ChangeBuilder::finish(std::map<std::string, uint64_t>& counts) {
  for (const auto& [what, count] : std::exchange(counts_, {})) counts[what] += count;
  const size_t count = rows();
  SourceChanges changes{
      {std::vector<ColumnPtr>(table_.columns.size()), count}, std::move(kinds_), std::move(commit_times_)};
  if (shards_) changes.shards = share(std::exchange(*shards_, Column(Physical::String)));
  changes.updates = std::move(updates_);
  record_start_ = 0;
  // The next batch is likely to be of much the same size.
  const size_t expected = count + count / 8;
  for (Slot& slot : slots_) {
    changes.rows.columns[slot.column] = share(std::exchange(slot.values, Column(slot.values.physical())));
    slot.values.reserve(expected);
    if (const uint64_t zero_dates = slot.reader.take_zero_dates())
      counts["zero dates read as NULL"] += zero_dates;
  }
  kinds_.reserve(expected);
  commit_times_.reserve(expected);
  return changes;
}

}  // namespace widen
