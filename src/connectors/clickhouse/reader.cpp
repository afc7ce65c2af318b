// Reads the Native format: the reverse of native.cpp.
#include "connectors/clickhouse/reader.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/clickhouse/syntax.h"
#include "data/decimal.h"

namespace widen::clickhouse {
namespace {

void set_null(Column& column, size_t row) {
  column.nulls()[row] = 1;
  dispatch(column.physical(), [&]<typename T>() {
    if constexpr (!std::is_same_v<T, std::string_view>) column.values<T>()[row] = 0;
  });
}

/// Calls `kernel.operator()<T>()` with the integer type that `type` is on the wire.
template <typename Kernel>
void dispatch_width(const StoredType& type, Kernel&& kernel) {
  const auto with = [&]<typename Signed>() {
    type.least < 0 ? kernel.template operator()<Signed>()
                   : kernel.template operator()<std::make_unsigned_t<Signed>>();
  };
  switch (type.width) {
    case 1:
      return with.template operator()<int8_t>();
    case 2:
      return with.template operator()<int16_t>();
    case 4:
      return with.template operator()<int32_t>();
    case 8:
      return with.template operator()<int64_t>();
    default:
      return kernel.template operator()<Int128>();
  }
}

/// The integers that a column's values are held as, with `scale` decimal places.
struct Range {
  int scale;
  Int128 least;
  Int128 most;
};

Range range_of(const Type& type, const Calendar& calendar) {
  if (type.is_timestamp()) return {kMaxFractionDigits, INT64_MIN + kMicrosPerDay, INT64_MAX - kMicrosPerDay};
  const StoredType own = parse_type(type_for(type, {}), calendar).value();
  return {own.scale, own.least, own.most};
}

Column decode_integers(const NativeColumn& column, const Range& range, const char* bytes, size_t rows) {
  Column values(column.from.physical(), rows);
  const auto decode = [&]<typename Wire, typename T>() {
    const std::span<T> out = values.values<T>();
    const std::span<uint8_t> nulls = values.nulls();
    const int scale = column.to.scale;
    for (size_t row = 0; row < rows; ++row) {
      Int128 value = load<Wire>(bytes + row * sizeof(Wire));
      bool fits = true;
      if (sizeof(Wire) <= sizeof(int64_t) && scale <= range.scale && range.scale - scale <= kMaxInt64Digits) {
        value *= kPowersOfTen[range.scale - scale];
      } else if (scale != range.scale) {
        const auto scaled = rescale(value, scale, range.scale);
        fits = scaled && rescale(*scaled, range.scale, scale) == value;
        value = scaled.value_or(0);
      }
      fits = fits && value >= range.least && value <= range.most;
      out[row] = fits ? static_cast<T>(value) : 0;
      nulls[row] = fits ? 0 : 1;
    }
  };
  dispatch_width(column.to, [&]<typename Wire>() {
    values.physical() == Physical::Int128 ? decode.template operator()<Wire, Int128>()
                                          : decode.template operator()<Wire, int64_t>();
  });
  if (column.from.id == TypeId::Timestamp && column.to.zone.name() != "UTC") {
    for (size_t row = 0; row < rows; ++row) {
      if (!values.is_null(row))
        values.values<int64_t>()[row] = column.to.zone.to_wall(values.at<int64_t>(row));
    }
  }
  return values;
}

template <typename Wire>
Column decode_floats(const char* bytes, size_t rows) {
  Column values(Physical::Double, rows);
  for (size_t row = 0; row < rows; ++row)
    values.values<double>()[row] = load<Wire>(bytes + row * sizeof(Wire));
  return values;
}

Column parse_times_of_day(const Column& texts) {
  Column values(Physical::Int64);
  for (size_t row = 0; row < texts.size(); ++row) {
    const auto micros = texts.is_null(row) ? std::nullopt : parse_time(texts.text(row));
    micros ? values.append<int64_t>(*micros) : values.append_null();
  }
  return values;
}

class BlockReader {
 public:
  BlockReader(Download& download, const std::vector<NativeColumn>& columns, const Calendar& calendar)
      : download_(download), columns_(columns), calendar_(calendar) {}

  /// Nothing at the end.
  std::optional<Batch> next() {
    if (download_.peek(1).empty()) return std::nullopt;
    if (varint() != columns_.size()) fail();
    Batch block{.rows = varint()};
    for (const NativeColumn& column : columns_) {
      bytes(varint());  // its name
      bytes(varint());  // its type
      block.columns.push_back(share(read_column(column, block.rows)));
    }
    return block;
  }

 private:
  Column read_column(const NativeColumn& column, size_t rows) {
    Buffer<uint8_t> nulls(rows, 0);
    if (column.to.nullable && rows > 0) std::memcpy(nulls.data(), bytes(rows), rows);
    if (column.to.width == 0) {
      Column texts = read_strings(std::move(nulls));
      return column.from.id == TypeId::Time ? parse_times_of_day(texts) : std::move(texts);
    }
    const char* data = bytes(rows * column.to.width);
    Column values = !column.from.is_floating()
                        ? decode_integers(column, range_of(column.from, calendar_), data, rows)
                    : column.to.width == sizeof(float) ? decode_floats<float>(data, rows)
                                                       : decode_floats<double>(data, rows);
    for (size_t row = 0; row < rows; ++row) {
      if (nulls[row] != 0) set_null(values, row);
    }
    return values;
  }

  Column read_strings(Buffer<uint8_t> nulls) {
    Buffer<uint32_t> offsets(nulls.size() + 1, 0);
    Buffer<char> all(0);
    for (size_t row = 0; row < nulls.size(); ++row) {
      const size_t size = varint();
      const char* text = bytes(size);
      if (nulls[row] == 0) all.append({text, size});
      offsets[row + 1] = all.size();
    }
    Column::check_byte_count(all.size());
    return Column::of_strings(std::move(nulls), std::move(offsets), std::move(all));
  }

  /// They are valid until the next call.
  const char* bytes(size_t count) {
    const std::string_view arrived = download_.peek(count);
    if (arrived.size() < count) fail();
    download_.take(count);
    return arrived.data();
  }

  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(*bytes(1));
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    fail();
  }

  /// A query that fails late puts its message where the next block would be.
  [[noreturn]] static void fail() { throw Unavailable("ClickHouse broke off its answer"); }

  Download& download_;
  const std::vector<NativeColumn>& columns_;
  const Calendar& calendar_;
};

}  // namespace

void read_current_rows(const Site& site, const StoredTable& table,
                       const std::function<void(const Batch&)>& visit) {
  const Calendar calendar = ask_calendar(site.client);
  std::vector<NativeColumn> columns;
  std::vector<std::string> values;
  for (const Field& field : site.target.columns) {
    const StoredColumn* stored = table.find(field.name);
    auto type = stored != nullptr ? parse_type(stored->type, calendar) : std::nullopt;
    const bool is_readable = type && holds(*type, field.type);
    if (!is_readable) type = parse_type(type_for(field.type.with_nullable(true), {}), calendar);
    // With the cast, an ALTER in between cannot change how the bytes must be read.
    values.push_back(fmt::format("CAST({}, {})", is_readable ? quote_name(field.name) : "NULL",
                                 quote_text(type->wire_name)));
    columns.push_back({field.name, field.type, *type});
  }
  Download download(site.client,
                    fmt::format("SELECT {} FROM {}{}", absl::StrJoin(values, ", "), site.sql_name(table.name),
                                table.version_column.empty() ? "" : " FINAL"));
  BlockReader reader(download, columns, calendar);
  while (const std::optional<Batch> block = reader.next()) {
    if (block->rows > 0) visit(*block);
  }
}

}  // namespace widen::clickhouse
