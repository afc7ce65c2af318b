#include "connectors/sqlite/values.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "data/decimal.h"

namespace widen::sqlite {
namespace {

/// A decimal of this many digits is the shortest text of its nearest double, so no digit is lost.
constexpr int kDigitsOfDouble = 15;
constexpr int kLargestExactPowerOfTen = 22;

enum class Affinity { Integer, Text, None, Real, Numeric };

/// https://www.sqlite.org/datatype3.html, "Determination Of Column Affinity".
Affinity affinity_of(const std::string& declared_type) {
  const std::string type = absl::AsciiStrToUpper(declared_type);
  const auto has = [&](const char* word) { return absl::StrContains(type, word); };
  if (has("INT")) return Affinity::Integer;
  if (has("CHAR") || has("CLOB") || has("TEXT")) return Affinity::Text;
  if (has("BLOB") || type.empty()) return Affinity::None;
  return has("REAL") || has("FLOA") || has("DOUB") ? Affinity::Real : Affinity::Numeric;
}

/// 0.1 for the float nearest to 0.1, which as a double is 0.10000000149.
double shortest_double(float value) {
  std::array<char, 32> text{};
  double result = value;
  std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), value).ptr, result);
  return result;
}

void bind_text(sqlite3_stmt* statement, int parameter, std::string_view text) {
  sqlite3_bind_text64(statement, parameter, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC,
                      SQLITE_UTF8);
}

void bind_double(sqlite3_stmt* statement, int parameter, double value) {
  if (std::isnan(value)) return bind_text(statement, parameter, "NaN");  // SQLite would store NULL
  sqlite3_bind_double(statement, parameter, value);
}

}  // namespace

std::string column_type(const Type& type) {
  if (type.is_floating()) return "REAL";
  switch (type.id) {
    case TypeId::Decimal:
      if (type.scale == 0 && type.precision <= kMaxInt64Digits) return "INT";
      // With any numeric type, SQLite would round a long decimal to a double.
      return type.precision <= kDigitsOfDouble ? "REAL" : "";
    case TypeId::Bytes:
      return "BLOB";
    case TypeId::String:
    case TypeId::Row:
    case TypeId::Date:
    case TypeId::Time:
    case TypeId::Timestamp:
    case TypeId::TimestampLtz:
      return "TEXT";
    default:
      // A primary key of type INTEGER is the rowid, which is fast but cannot be NULL.
      return type.nullable ? "INT" : "INTEGER";
  }
}

bool can_hold(const relational::StoredColumn& stored, const Type& type) {
  return affinity_of(stored.type) == affinity_of(column_type(type));
}

void collect_row(sqlite3_stmt* statement, const Zone& zone, RowCollector& rows) {
  for (int i = 0, count = sqlite3_column_count(statement); i < count; ++i) {
    sqlite3_value* value = sqlite3_column_value(statement, i);
    switch (sqlite3_value_type(value)) {
      case SQLITE_NULL:
        break;
      case SQLITE_INTEGER:
        rows.add_integer(i, sqlite3_value_int64(value));
        break;
      case SQLITE_FLOAT:
        rows.add_double(i, sqlite3_value_double(value));
        break;
      default:
        const bool is_text = sqlite3_value_type(value) == SQLITE_TEXT;
        const auto* bytes =
            static_cast<const char*>(is_text ? sqlite3_value_text(value) : sqlite3_value_blob(value));
        rows.add_text(i, std::string_view(bytes != nullptr ? bytes : "", sqlite3_value_bytes(value)), zone);
    }
  }
  rows.end_row();
}

Binder::Binder(const TargetTable& table, size_t column, const relational::StoredColumn& stored)
    : description_(fmt::format("its column {} is {}", excerpt(stored.name), stored.type)),
      type_(table.columns[column].type),
      zone_(table.zone),
      printer_(text_printer(type_)) {
  const Affinity affinity = affinity_of(stored.type);
  converts_text_ = affinity != Affinity::Text && affinity != Affinity::None;
  converts_integers_ = affinity == Affinity::Real;
  const bool is_text = type_.id == TypeId::String || type_.id == TypeId::Row;
  if ((is_text && converts_text_) || (type_.id == TypeId::BigInt && converts_integers_)) {
    relational::refuse_table(table,
                             fmt::format("{}, which would change {} values", description_, type_.name()),
                             fmt::format("Declare the column as {}, or CAST the value.", column_type(type_)));
  }
  description_ = fmt::format("cannot write {}: {}", table.name, description_);

  if (type_.physical() == Physical::String) {
    form_ = is_text ? Form::Text : Form::Blob;
  } else if (type_.id == TypeId::TimestampLtz && std::ranges::count(table.key, column) != 0) {
    form_ = Form::InstantKey;
  } else if (affinity == Affinity::Text || column_type(type_) == "TEXT") {
    form_ = Form::Printed;
  } else if (type_.is_floating()) {
    form_ = type_.id == TypeId::Float ? Form::Float : Form::Double;
  } else {
    form_ = type_.id == TypeId::Decimal ? Form::Decimal : Form::Integer;
  }
}

void Binder::bind(sqlite3_stmt* statement, int parameter, const Column& column, size_t row) {
  if (column.is_null(row)) {
    sqlite3_bind_null(statement, parameter);
    return;
  }
  switch (form_) {
    case Form::Integer:
      sqlite3_bind_int64(statement, parameter, column.at<int64_t>(row));
      return;
    case Form::Float:
      return bind_double(statement, parameter, shortest_double(static_cast<float>(column.at<double>(row))));
    case Form::Double:
      return bind_double(statement, parameter, column.at<double>(row));
    case Form::Decimal:
      return bind_decimal(statement, parameter, column, row);
    case Form::Text:
      return bind_text(statement, parameter, column.text(row));
    case Form::Blob: {
      const std::string_view bytes = column.text(row);
      sqlite3_bind_blob64(statement, parameter, bytes.empty() ? "" : bytes.data(), bytes.size(),
                          SQLITE_STATIC);
      return;
    }
    case Form::Printed:
    case Form::InstantKey:
      print(column, row);
      return bind_text(statement, parameter, text_);
  }
}

void Binder::bind_decimal(sqlite3_stmt* statement, int parameter, const Column& column, size_t row) {
  Int128 unscaled = column.wide(row);
  int scale = type_.scale;
  const auto fits_double = [&] {
    return decimal_fits(unscaled, kDigitsOfDouble) && scale <= kLargestExactPowerOfTen;
  };
  for (; !fits_double() && scale > 0 && unscaled % 10 == 0; --scale) unscaled /= 10;

  const bool fits_integer = scale == 0 && unscaled == static_cast<int64_t>(unscaled) && !converts_integers_;
  if (fits_integer && (type_.scale == 0 || !fits_double())) {
    sqlite3_bind_int64(statement, parameter, static_cast<int64_t>(unscaled));
  } else if (fits_double()) {
    const auto digits = static_cast<double>(static_cast<int64_t>(unscaled));
    sqlite3_bind_double(statement, parameter, digits / static_cast<double>(kPowersOfTen[scale]));
  } else {
    print(column, row);
    if (converts_text_) {
      throw RunError(
          fmt::format("{}, which would round {}.\n  Declare the column as TEXT, or without a type.",
                      description_, text_));
    }
    bind_text(statement, parameter, text_);
  }
}

void Binder::print(const Column& column, size_t row) {
  text_.clear();
  printer_(column, row, type_, zone_, text_);
  if (form_ != Form::InstantKey) return;
  // When clocks go back, two instants have one wall-clock time. As keys they must stay apart.
  const auto instant = column.at<int64_t>(row);
  const int64_t wall = zone_.to_wall(instant);
  if (zone_.to_instant(wall) == instant) return;
  const int64_t minutes = std::abs(wall - instant) / kMicrosPerMinute;
  text_ += fmt::format("{}{:02}:{:02}", wall < instant ? '-' : '+', minutes / 60, minutes % 60);
}

}  // namespace widen::sqlite
