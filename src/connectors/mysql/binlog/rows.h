#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "connectors/mysql/binlog/event.h"
#include "formats/mysql/table.h"

namespace widen::mysql {

/// How the binlog stores a column. It does not tell text from bytes, or signed from unsigned.
enum class FieldType : uint8_t {
  Tiny = 1,
  Short = 2,
  Long = 3,
  Float = 4,
  Double = 5,
  OldTimestamp = 7,
  LongLong = 8,
  Int24 = 9,
  Date = 10,
  OldTime = 11,
  OldDateTime = 12,
  Year = 13,
  VarChar = 15,
  Bit = 16,
  Timestamp = 17,
  DateTime = 18,
  Time = 19,
  CompressedBlob = 140,
  CompressedVarChar = 141,
  Vector = 242,
  Json = 245,
  Decimal = 246,
  Enum = 247,
  Set = 248,
  Blob = 252,
  Char = 254,
  Geometry = 255,
};

struct CellFormat {
  FieldType type{};
  /// The bytes of a value, or if `has_length`, of the length that comes before it.
  uint8_t size = 0;
  bool has_length = false;
  /// Of a decimal, or of a time's fraction.
  uint8_t precision = 0;
  uint8_t scale = 0;
};

/// The event that says how the rows of a table are laid out in the events that follow.
struct TableMap {
  TableName name;
  std::vector<CellFormat> columns;

  /// The number by which this event, or one with rows, refers to the table.
  static uint64_t id_in(const Event& event) { return ByteReader(event.body).number(6); }
  static TableName name_in(const Event& event);
  /// Throws RunError for a column whose size cannot be told.
  static TableMap read(const Event& event);
};

/// One column of one row image.
struct Cell {
  enum class State : uint8_t {
    Value,
    Null,
    /// Left out of the image.
    Missing,
    /// Of a JSON value, from the one before the update.
    Difference,
  };

  std::string_view bytes;
  State state = State::Missing;

  bool operator==(const Cell&) const = default;
};

/// An insert has no `before`, and a delete no `after`.
struct RowChange {
  std::span<const Cell> before;
  std::span<const Cell> after;
  /// The session had foreign keys switched on, so they cascaded.
  bool follows_foreign_keys = true;
  /// MariaDB logs a REPLACE as an update, and then leaves out columns that it has reset to their defaults.
  bool may_replace = false;
  /// Its bytes in the binlog.
  size_t size = 0;
};

bool has_rows(EventType type);

/// Splits an event into rows and cells.
class RowsReader {
 public:
  /// `event` and `table` must last while its rows are read.
  void open(const Event& event, const TableMap& table);
  /// Null at the end. A column that an update's `after` leaves out has its value from `before`.
  const RowChange* next();

 private:
  void read_image(std::string_view present, size_t present_count, std::vector<Cell>& cells);
  void read_partial_image();

  ByteReader in_{""};
  const TableMap* table_ = nullptr;
  bool partial_json_ = false;
  /// Bitmaps of the columns that the images have.
  std::string_view in_before_;
  std::string_view in_after_;
  size_t before_count_ = 0;
  size_t after_count_ = 0;
  std::vector<Cell> before_;
  std::vector<Cell> after_;
  RowChange change_;
};

}  // namespace widen::mysql
