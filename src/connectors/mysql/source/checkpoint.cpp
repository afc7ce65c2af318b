#include "connectors/mysql/source/checkpoint.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>
#include <zstd.h>

#include <algorithm>

namespace widen::mysql {
namespace {

constexpr std::string_view kFormat = "mysql-cdc 2";
constexpr std::string_view kFirstFormat = "mysql-cdc 1";

using Names = std::vector<std::string>;

[[noreturn]] void throw_unreadable() { throw RunError("the stored MySQL position is damaged"); }

/// The fields of each kind of record, for writing and for reading. The numbers of enums are stored too.
auto fields_of(auto& visit, auto& value) {
  using Value = std::remove_cvref_t<decltype(value)>;
  if constexpr (std::is_same_v<Value, LogPosition>) {
    visit(value.server, value.at.file, value.at.offset, value.file_created, value.commit_time,
          value.unfinished.origin, value.unfinished.number, value.unfinished_rows);
  } else if constexpr (std::is_same_v<Value, SnapshotProgress>) {
    visit(value.order, value.cursor, value.rows, value.complete);
  } else if constexpr (std::is_same_v<Value, TableDefinition>) {
    visit(value.name, value.collation, value.columns, value.keys);
  } else if constexpr (std::is_same_v<Value, ColumnDefinition>) {
    visit(value.id, value.name, value.sql_type, value.charset, value.collation, value.nullable,
          value.expression, value.default_value.kind, value.default_value.text);
    if constexpr (!std::is_const_v<std::remove_reference_t<decltype(value)>>) classify(value);
  } else if constexpr (std::is_same_v<Value, UniqueKey>) {
    visit(value.name, value.parts);
  } else if constexpr (std::is_same_v<Value, UniqueKey::Part>) {
    visit(value.column, value.descending);
  } else if constexpr (std::is_same_v<Value, ForeignKey>) {
    visit(value.name, value.child, value.columns, value.parent, value.referenced, value.on_delete,
          value.on_update);
  } else {
    visit(value.database, value.table);
  }
}

class RecordWriter {
 public:
  RecordWriter(std::string& out, std::string_view kind) : out_(out.append("\n").append(kind)) {}

  void operator()(const auto&... fields) { (write(fields), ...); }

 private:
  void write(const std::string& text) { out_.append("\t").append(absl::CEscape(text)); }
  template <typename T>
  void write(const std::vector<T>& list) {
    write(list.size());
    for (const T& item : list) write(item);
  }
  template <typename T>
  void write(const T& value) {
    if constexpr (std::is_class_v<T>) {
      fields_of(*this, value);
    } else {
      write(std::to_string(static_cast<int64_t>(value)));
    }
  }

  std::string& out_;
};

class RecordReader {
 public:
  explicit RecordReader(absl::string_view line) : fields_(absl::StrSplit(line, '\t')) {}

  const std::string& kind() const { return fields_[0]; }
  void operator()(auto&... fields) { (read(fields), ...); }
  template <typename T>
  T next() {
    T value{};
    read(value);
    return value;
  }

 private:
  void read(std::string& text) {
    if (next_ >= fields_.size() || !absl::CUnescape(fields_[next_++], &text)) throw_unreadable();
  }
  template <typename T>
  void read(std::vector<T>& list) {
    for (auto count = next<size_t>(); count > 0; --count) list.push_back(next<T>());
  }
  template <typename T>
  void read(T& value) {
    if constexpr (std::is_class_v<T>) {
      fields_of(*this, value);
    } else {
      int64_t number = 0;
      if (!absl::SimpleAtoi(next<std::string>(), &number)) throw_unreadable();
      value = static_cast<T>(number);
    }
  }

  Names fields_;
  size_t next_ = 1;
};

std::string pack(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return absl::Base64Escape(packed);
}

std::string unpack(const std::string& base64) {
  std::string packed;
  if (!absl::Base64Unescape(base64, &packed)) throw_unreadable();
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > UINT32_MAX) throw_unreadable();
  std::string text(size, '\0');
  if (ZSTD_decompress(text.data(), size, packed.data(), packed.size()) != size) throw_unreadable();
  return text;
}

std::string definitions_text(const Checkpoint& checkpoint) {
  std::string out;
  for (const auto& [name, table] : checkpoint.tables) {
    RecordWriter(out, "shape")(name, table.shape, table.added_columns);
    for (const Shard& shard : table.shards) RecordWriter(out, "shard")(name, shard.definition);
    for (const auto& [shadow, definition] : table.shadows)
      RecordWriter(out, "shadow")(name, shadow, definition);
  }
  for (const auto& [name, columns] : checkpoint.foreign_keys.columns)
    RecordWriter(out, "columns")(name, columns);
  for (const ForeignKey& key : checkpoint.foreign_keys.keys) RecordWriter(out, "foreign key")(key);
  return out;
}

/// The first format has only the signature of each column, and the key that chunks are sorted by.
FollowedTable read_first_format(RecordReader& record) {
  static const RE2 signature(
      R"((?s)(.+?) ([a-z0-9]+(?:\(.*\))?(?: unsigned)?(?: zerofill)?(?: /\*.*\*/)?)(?: COLLATE (\S+))?( NOT NULL)?)");
  TableDefinition definition{record.next<TableName>()};
  for (const std::string& text : record.next<Names>()) {
    ColumnDefinition& column = definition.columns.emplace_back();
    std::string not_null;
    if (!RE2::FullMatch(text, signature, &column.name, &column.sql_type, &column.collation, &not_null))
      throw_unreadable();
    column.charset = charset_of(column.collation);
    column.nullable = not_null.empty();
    column.default_value.kind = Default::Kind::Unknown;
    classify(column);
  }
  UniqueKey& key = definition.keys.emplace_back();
  key.name = "PRIMARY";
  for (const std::string& text : record.next<Names>()) {
    const std::optional<size_t> column = definition.find(Tokens(text).name());
    if (!column) throw_unreadable();
    key.parts.push_back({*column, text.ends_with(" DESC")});
  }
  FollowedTable table;
  Shard& shard = table.define(std::move(definition), false);
  shard.state = Shard::State::Followed;
  shard.snapshot.order = order_of(shard.definition.keys[0], shard.definition);
  record(shard.snapshot.cursor, shard.snapshot.rows, shard.snapshot.complete);
  table.merge();
  return table;
}

bool read_table_record(RecordReader& record, Checkpoint& checkpoint) {
  const std::string& kind = record.kind();
  const auto next_table = [&]() -> FollowedTable& { return checkpoint.tables[record.next<std::string>()]; };
  if (kind == "table") {
    FollowedTable& table = next_table();
    table = read_first_format(record);
  } else if (kind == "shape") {
    FollowedTable& table = next_table();
    record(table.shape, table.added_columns);
  } else if (kind == "shard") {
    record(
        next_table().shards.emplace_back(Shard{{}, Shard::State::Followed, {.complete = true}}).definition);
  } else if (kind == "shadow") {
    FollowedTable& table = next_table();
    record(table.shadows[record.next<TableName>()]);
  } else if (kind == "news") {
    FollowedTable& table = next_table();
    record(table.stale_cause, table.added, table.lost);
  } else if (kind == "progress") {
    FollowedTable& table = next_table();
    Shard& shard = table.shards.at(record.next<size_t>());
    record(shard.state, shard.snapshot);
  } else {
    return false;
  }
  return true;
}

void read_records(const std::string& text, Checkpoint& checkpoint) {
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    RecordReader record(line);
    const std::string& kind = record.kind();
    if (kind == "packed") {
      read_records(unpack(record.next<std::string>()), checkpoint);
    } else if (kind == "log") {
      record(checkpoint.log.emplace());
    } else if (kind == "gtids") {
      checkpoint.log.value().gtids.emplace(record.next<std::string>());
    } else if (kind == "prepared") {
      record(checkpoint.log.value().prepared[record.next<std::string>()].events);
    } else if (kind == "left out") {
      PreparedTransaction& prepared = checkpoint.log.value().prepared[record.next<std::string>()];
      prepared.left_out.insert(record.next<TableName>());
    } else if (kind == "columns") {
      record(checkpoint.foreign_keys.columns[record.next<TableName>()]);
    } else if (kind == "foreign key") {
      record(checkpoint.foreign_keys.keys.emplace_back());
    } else if (kind != kFormat && kind != kFirstFormat && !read_table_record(record, checkpoint)) {
      throw RunError("the stored MySQL position is from a newer release of widen");
    }
  }
}

}  // namespace

std::string Checkpoint::text() {
  if (packed.empty()) packed = pack(definitions_text(*this));
  std::string out(kFormat);
  out.append("\npacked\t").append(packed);
  if (log) {
    RecordWriter(out, "log")(*log);
    if (log->gtids) RecordWriter(out, "gtids")(log->gtids->text());
    for (const auto& [xid, prepared] : log->prepared) {
      RecordWriter(out, "prepared")(xid, prepared.events);
      for (const TableName& table : prepared.left_out) RecordWriter(out, "left out")(xid, table);
    }
  }
  for (const auto& [name, table] : tables) {
    if (!table.stale_cause.empty() || !table.added.empty() || !table.lost.empty())
      RecordWriter(out, "news")(name, table.stale_cause, table.added, table.lost);
    for (size_t i = 0; i < table.shards.size(); ++i) {
      const Shard& shard = table.shards[i];
      if (shard.state != Shard::State::Followed || !shard.snapshot.complete)
        RecordWriter(out, "progress")(name, i, shard.state, shard.snapshot);
    }
  }
  return out;
}

Checkpoint Checkpoint::parse(const std::string& text) {
  Checkpoint checkpoint;
  read_records(text, checkpoint);
  return checkpoint;
}

}  // namespace widen::mysql
