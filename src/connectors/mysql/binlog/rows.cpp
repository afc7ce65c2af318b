#include "connectors/mysql/binlog/rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/binlog/values.h"

namespace widen::mysql {
namespace {

bool bit(std::string_view bitmap, size_t i) { return (bitmap[i / 8] >> (i % 8) & 1) != 0; }

size_t count_bits(std::string_view bitmap, size_t size) {
  size_t count = 0;
  for (size_t i = 0; i < size; ++i) count += bit(bitmap, i) ? 1 : 0;
  return count;
}

TableName read_name(ByteReader& in) {
  const auto name = [&] {
    std::string text(in.bytes(in.byte()));
    in.byte();
    return text;
  };
  in.bytes(8);
  return {name(), name()};
}

CellFormat fixed(FieldType type, size_t size) { return {type, static_cast<uint8_t>(size)}; }

CellFormat counted(FieldType type, uint8_t length_size) {
  if (length_size > 4) throw_damaged();
  return {type, length_size, true};
}

CellFormat with_fraction(FieldType type, size_t whole_size, uint8_t precision) {
  if (precision > kMaxFractionDigits) throw_damaged();
  return {type, static_cast<uint8_t>(whole_size + (precision + 1) / 2), false, precision};
}

/// CHAR, ENUM and SET share one type code. Two bits of a long CHAR's length are hidden in the real one.
CellFormat char_format(ByteReader& details) {
  constexpr uint8_t kLengthBits = 0x30;
  const uint8_t first = details.byte();
  const uint8_t size = details.byte();
  const auto type = static_cast<FieldType>(first | kLengthBits);
  if (type == FieldType::Enum || type == FieldType::Set) return fixed(type, size);
  return counted(FieldType::Char, (first & kLengthBits) == kLengthBits ? 1 : 2);
}

CellFormat read_format(FieldType type, ByteReader& details, const TableName& table) {
  switch (type) {
    using enum FieldType;
    case Tiny:
    case Year:
      return fixed(type, 1);
    case Short:
      return fixed(type, 2);
    case Int24:
    case Date:
      return fixed(type, 3);
    case Long:
      return fixed(type, 4);
    case LongLong:
      return fixed(type, 8);
    case Float:
    case Double:
      details.byte();
      return fixed(type, type == Float ? 4 : 8);
    case Bit: {
      const uint8_t odd_bits = details.byte();
      return fixed(type, details.byte() + (odd_bits != 0 ? 1 : 0));
    }
    case Decimal: {
      const uint8_t precision = details.byte();
      const uint8_t scale = details.byte();
      return {type, static_cast<uint8_t>(decimal_size(precision, scale)), false, precision, scale};
    }
    case Time:
      return with_fraction(type, 3, details.byte());
    case Timestamp:
      return with_fraction(type, 4, details.byte());
    case DateTime:
      return with_fraction(type, 5, details.byte());
    case Char:
      return char_format(details);
    case VarChar:
    case CompressedVarChar:
      return counted(type, details.number(2) > UINT8_MAX ? 2 : 1);
    case Blob:
    case CompressedBlob:
    case Json:
    case Geometry:
    case Vector:
      return counted(type, details.byte());
    case OldTime:
    case OldTimestamp:
    case OldDateTime:
      throw RunError(
          fmt::format("{} keeps times in the format of MySQL 5.5, whose size the binlog does not give.\n"
                      "  Convert it with: ALTER TABLE {} FORCE;",
                      table.text(), table.quoted()));
    default:
      throw RunError(
          fmt::format("{} has a column of the unknown type {}.", table.text(), static_cast<int>(type)));
  }
}

}  // namespace

TableName TableMap::name_in(const Event& event) {
  ByteReader in(event.body);
  return read_name(in);
}

TableMap TableMap::read(const Event& event) {
  ByteReader in(event.body);
  TableMap map{read_name(in)};
  const std::string_view types = in.bytes(in.packed_number());
  ByteReader details(in.bytes(in.packed_number()));
  for (const char type : types)
    map.columns.push_back(read_format(static_cast<FieldType>(type), details, map.name));
  return map;
}

bool has_rows(EventType type) {
  using enum EventType;
  return (type >= WriteRowsV1 && type <= DeleteRowsV1) || (type >= WriteRows && type <= DeleteRows) ||
         type == PartialUpdateRows;
}

void RowsReader::open(const Event& event, const TableMap& table) {
  using enum EventType;
  constexpr uint16_t kNoForeignKeyChecks = 2;
  in_ = ByteReader(event.body);
  table_ = &table;
  partial_json_ = event.type == PartialUpdateRows;
  in_.bytes(6);
  change_ = {.follows_foreign_keys = (in_.number(2) & kNoForeignKeyChecks) == 0,
             .may_replace = (event.flags & Event::kMayReplace) != 0};
  if (event.type >= WriteRows) in_.bytes(in_.number(2) - 2);  // extra data, such as the partition
  const size_t columns = table.columns.size();
  if (in_.packed_number() != columns) throw_damaged();

  before_.resize(columns);
  after_.resize(columns);
  if (event.type != WriteRows && event.type != WriteRowsV1) {
    in_before_ = in_.bytes((columns + 7) / 8);
    before_count_ = count_bits(in_before_, columns);
    change_.before = before_;
  }
  if (event.type != DeleteRows && event.type != DeleteRowsV1) {
    in_after_ = in_.bytes((columns + 7) / 8);
    after_count_ = count_bits(in_after_, columns);
    change_.after = after_;
  }
}

const RowChange* RowsReader::next() {
  const size_t unread = in_.rest().size();
  if (unread == 0) return nullptr;
  if (!change_.before.empty()) read_image(in_before_, before_count_, before_);
  if (partial_json_) {
    read_partial_image();
  } else if (!change_.after.empty()) {
    read_image(in_after_, after_count_, after_);
  }
  change_.size = unread - in_.rest().size();
  if (change_.size == 0) throw_damaged();
  if (!change_.before.empty() && !change_.after.empty() && after_count_ < after_.size()) {
    for (size_t i = 0; i < after_.size(); ++i) {
      if (!bit(in_after_, i)) after_[i] = before_[i];
    }
  }
  return &change_;
}

void RowsReader::read_image(std::string_view present, size_t present_count, std::vector<Cell>& cells) {
  ByteReader in = in_;  // a local copy stays in registers
  const std::string_view nulls = in.bytes((present_count + 7) / 8);
  size_t seen = 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (!bit(present, i)) {
      cells[i] = {};
    } else if (bit(nulls, seen++)) {
      cells[i] = {{}, Cell::State::Null};
    } else {
      const CellFormat& format = table_->columns[i];
      cells[i] = {in.bytes(format.has_length ? in.number(format.size) : format.size), Cell::State::Value};
    }
  }
  in_ = in;
}

void RowsReader::read_partial_image() {
  const auto is_json = [](const CellFormat& format) { return format.type == FieldType::Json; };
  const bool has_differences = (in_.packed_number() & 1) != 0;
  const size_t json_columns = std::ranges::count_if(table_->columns, is_json);
  const std::string_view differences = in_.bytes(has_differences ? (json_columns + 7) / 8 : 0);
  read_image(in_after_, after_count_, after_);
  for (size_t i = 0, json = 0; has_differences && i < after_.size(); ++i) {
    if (is_json(table_->columns[i]) && bit(differences, json++) && after_[i].state == Cell::State::Value)
      after_[i].state = Cell::State::Difference;
  }
}

}  // namespace widen::mysql
