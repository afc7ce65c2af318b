#include "runtime/target_changes.h"

#include "operators/operator.h"

namespace widen {
namespace {

constexpr uint8_t kAbsent = 255;

template <typename T>
void write(Buffer<char>& bytes, T value) {
  store(bytes.extend(sizeof value), value);
}

template <typename T>
T read(std::string_view& bytes) {
  const T value = load<T>(bytes.data());
  bytes.remove_prefix(sizeof value);
  return value;
}

void write_batch(Buffer<char>& bytes, const Batch& batch) {
  write<uint32_t>(bytes, batch.columns.size());
  for (const ColumnPtr& column : batch.columns)
    write(bytes, column ? static_cast<uint8_t>(column->physical()) : kAbsent);
  write<uint32_t>(bytes, batch.rows);
  const Column rows = encode_rows(batch);
  bytes.reserve(bytes.size() + rows.bytes().size() + batch.rows * kMaxLengthBytes);
  char* to = bytes.end();
  for (size_t row = 0; row < batch.rows; ++row) to = write_value(to, rows.text(row));
  bytes.resize(to - bytes.data());
}

Batch read_batch(std::string_view& bytes) {
  Layout layout(read<uint32_t>(bytes));
  for (std::optional<Physical>& column : layout) {
    if (const auto code = read<uint8_t>(bytes); code != kAbsent) column = static_cast<Physical>(code);
  }
  Buffer<const char*> rows(read<uint32_t>(bytes));
  for (const char*& row : rows) {
    row = bytes.data();
    bytes.remove_prefix(read_value(row).end() - row);
  }
  return decode_rows(rows, layout);
}

bool has_id_as_key(const TargetTable& table) { return table.hidden_key && !table.plans_hidden_key; }

Delta split_key_changes(const Delta& delta, const TargetTable& table) {
  Mask moved = changed_updates(delta, has_id_as_key(table) ? std::vector<size_t>() : table.key);
  if (std::ranges::find(moved, 1) == moved.end()) return delta;
  const auto marks = [&](const Rows& side, bool of_moved) {
    Mask mask(side.size(), of_moved ? 0 : 1);
    for (size_t row = 0; row < moved.size(); ++row) mask[row] = (moved[row] != 0) == of_moved;
    return mask;
  };
  std::vector<Delta> parts;
  for (const bool of_moved : {false, true})
    parts.push_back(filter(delta, marks(delta.removed, of_moved), marks(delta.added, of_moved)));
  parts[1].updates = 0;
  return merge(parts);
}

}  // namespace

Batch target_rows(const Rows& rows, const TargetTable& table) {
  if (rows.batch.rows == 0) return make_batch(empty_columns(table.columns), 0);
  Batch batch = rows.batch;
  batch.columns.resize(table.columns.size());
  if (has_id_as_key(table)) batch.columns.back() = id_column(rows.ids);
  return batch;
}

TargetChanges target_changes(const Delta& delta, const TargetTable& table,
                             const std::vector<size_t>& old_columns) {
  const Delta net = split_key_changes(delta, table);
  const Batch removed = target_rows(net.removed, table);
  std::vector<bool> is_wanted(table.columns.size());
  for (const size_t column : old_columns) is_wanted[column] = true;
  return {.deleted = slice(removed, net.updates, removed.rows - net.updates),
          .written = target_rows(net.added, table),
          .replaced = slice(keep_columns(removed, is_wanted), 0, net.updates)};
}

Buffer<char> encode_step(const TargetChanges& step) {
  Buffer<char> bytes;
  write(bytes, step.version);
  for (const Batch* batch : {&step.deleted, &step.replaced, &step.written}) write_batch(bytes, *batch);
  return bytes;
}

TargetChanges decode_step(std::string_view& bytes) {
  TargetChanges step{.version = read<uint64_t>(bytes)};
  for (Batch* batch : {&step.deleted, &step.replaced, &step.written}) *batch = read_batch(bytes);
  return step;
}

}  // namespace widen
