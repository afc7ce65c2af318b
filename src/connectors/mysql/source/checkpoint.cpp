#include "connectors/mysql/source/checkpoint.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

namespace widen::mysql {
namespace {

constexpr std::string_view kFormat = "mysql-cdc 1";

using Names = std::vector<std::string>;

/// The fields of each kind of record, for writing and for reading. New ones go at the end.
auto fields_of(auto& visit, auto& value) {
  using Value = std::remove_cvref_t<decltype(value)>;
  if constexpr (std::is_same_v<Value, LogPosition>) {
    visit(value.server, value.at.file, value.at.offset, value.file_created, value.commit_time,
          value.unfinished.origin, value.unfinished.number, value.unfinished_rows);
  } else if constexpr (std::is_same_v<Value, TableProgress>) {
    visit(value.source, value.columns, value.key, value.cursor, value.rows, value.complete);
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
  void write(const Names& list) {
    write(list.size());
    for (const std::string& text : list) write(text);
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
    if (next_ >= fields_.size() || !absl::CUnescape(fields_[next_++], &text)) {
      throw RunError("the stored MySQL position is damaged");
    }
  }
  void read(Names& list) {
    for (auto count = next<size_t>(); count > 0; --count) list.push_back(next<std::string>());
  }
  template <typename T>
  void read(T& value) {
    if constexpr (std::is_class_v<T>) {
      fields_of(*this, value);
    } else {
      value = static_cast<T>(std::stoll(next<std::string>()));
    }
  }

  Names fields_;
  size_t next_ = 1;
};

}  // namespace

std::string Checkpoint::text() const {
  std::string out(kFormat);
  if (log) {
    RecordWriter(out, "log")(*log);
    if (log->gtids) RecordWriter(out, "gtids")(log->gtids->text());
    for (const auto& [xid, events] : log->prepared) RecordWriter(out, "prepared")(xid, events);
  }
  for (const auto& [name, progress] : tables) RecordWriter(out, "table")(name, progress);
  for (const auto& [name, columns] : foreign_keys.columns) RecordWriter(out, "columns")(name, columns);
  for (const ForeignKey& key : foreign_keys.keys) RecordWriter(out, "foreign key")(key);
  return out;
}

Checkpoint Checkpoint::parse(const std::string& text) {
  Checkpoint checkpoint;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    RecordReader record(line);
    if (record.kind() == "log") {
      record(checkpoint.log.emplace());
    } else if (record.kind() == "gtids") {
      checkpoint.log.value().gtids.emplace(record.next<std::string>());
    } else if (record.kind() == "prepared") {
      record(checkpoint.log.value().prepared[record.next<std::string>()]);
    } else if (record.kind() == "table") {
      record(checkpoint.tables[record.next<std::string>()]);
    } else if (record.kind() == "columns") {
      record(checkpoint.foreign_keys.columns[record.next<TableName>()]);
    } else if (record.kind() == "foreign key") {
      record(checkpoint.foreign_keys.keys.emplace_back());
    } else if (record.kind() != kFormat) {
      throw RunError("the stored MySQL position is from a newer release of widen");
    }
  }
  return checkpoint;
}

}  // namespace widen::mysql
