#include "state/row_codec.h"

#include <array>
#include <bit>

#include "data/parallel.h"

namespace widen {
namespace {

/// For each length byte, which bits of the next eight bytes belong to an integer.
constexpr std::array<uint64_t, 256> kIntegerMasks = [] {
  std::array<uint64_t, 256> masks{};
  for (size_t length = 1; length <= 8; ++length) masks[length] = ~uint64_t{0} >> (64 - 8 * length);
  return masks;
}();

char* write_integer(char* to, int64_t value, bool is_null) {
  const uint64_t bits = zigzag(value);
  const size_t length = integer_length(bits);
  *to = static_cast<char>(is_null ? kNullLength : length);
  store(to + 1, bits);
  return to + 1 + length;
}

int64_t read_integer(const char* at) {
  const uint64_t bits = load<uint64_t>(at + 1) & kIntegerMasks[static_cast<uint8_t>(*at)];
  return static_cast<int64_t>((bits >> 1) ^ -(bits & 1));
}

template <typename T>
char* write_whole(char* to, T value) {
  *to = sizeof(T);
  store(to + 1, value);
  return to + 1 + sizeof(T);
}

/// A column's arrays, without the indirections that the row loop would pay for at each value.
struct Arrays {
  Physical physical;
  const uint8_t* nulls;
  const char* data;
  const uint32_t* offsets;

  /// The most that the rows before `row` take.
  size_t most_bytes(size_t row) const {
    if (physical == Physical::String) return offsets[row] + row * kMaxLengthBytes;
    return row * (1 + (physical == Physical::Int128 ? sizeof(Int128) : sizeof(int64_t)));
  }

  char* write(char* to, size_t row) const {
    const bool is_null = nulls[row] != 0;
    if (physical == Physical::Int64)
      return write_integer(to, load<int64_t>(data + row * sizeof(int64_t)), is_null);
    if (is_null) return write_integer(to, 0, true);
    if (physical == Physical::String)
      return write_value(to, {data + offsets[row], offsets[row + 1] - offsets[row]});
    if (physical == Physical::Double) return write_whole(to, load<double>(data + row * sizeof(double)));
    const auto wide = load<Int128>(data + row * sizeof(Int128));
    const auto narrow = static_cast<int64_t>(wide);
    return wide == narrow ? write_integer(to, narrow, false) : write_whole(to, wide);
  }
};

template <typename T>
T read_number(const char* at) {
  if constexpr (std::is_same_v<T, double>) {
    return is_null_value(at) ? 0 : load<double>(at + 1);
  } else if constexpr (std::is_same_v<T, Int128>) {
    return *at == sizeof(Int128) ? load<Int128>(at + 1) : read_integer(at);
  } else {
    return read_integer(at);
  }
}

/// One column under construction, by a thread for each range. It reads a value from each cursor, and moves
/// the cursor on.
class ColumnReader {
 public:
  ColumnReader(Physical physical, size_t rows, const Ranges& ranges)
      : ranges_(ranges), numbers_(physical, physical == Physical::String ? 0 : rows) {
    if (physical != Physical::String) return;
    nulls_.resize(rows);
    offsets_.resize(rows + 1);
    offsets_[0] = 0;
    parts_.resize(ranges.count());
  }

  void read(std::span<const char*> cursors, size_t part, size_t first_row) {
    dispatch(numbers_.physical(), [&]<typename T>() {
      if constexpr (std::is_same_v<T, std::string_view>) {
        read_strings(cursors, parts_[part].bytes, first_row);
      } else {
        T* values = &numbers_.values<T>()[first_row];
        uint8_t* nulls = &numbers_.nulls()[first_row];
        for (size_t i = 0; i < cursors.size(); ++i) {
          const char* at = cursors[i];
          const bool is_null = is_null_value(at);
          const size_t length = is_null ? 0 : static_cast<uint8_t>(*at);
          values[i] = read_number<T>(at);
          nulls[i] = is_null;
          cursors[i] = at + 1 + length;
        }
      }
    });
  }

  Column finish() {
    if (numbers_.physical() != Physical::String) return std::move(numbers_);
    Buffer<char>& bytes = parts_[0].bytes;
    for (size_t part = 1; part < parts_.size(); ++part) {
      const auto shift = static_cast<uint32_t>(bytes.size());
      for (uint32_t& offset : std::span(&offsets_[ranges_.begin(part) + 1], &offsets_[ranges_.end(part) + 1]))
        offset += shift;
      bytes.append(parts_[part].bytes);
    }
    Column::check_byte_count(bytes.size());
    return Column::of_strings(std::move(nulls_), std::move(offsets_), std::move(bytes));
  }

 private:
  /// On a cache line of its own.
  struct alignas(64) Part {
    Buffer<char> bytes;
  };

  void read_strings(std::span<const char*> cursors, Buffer<char>& bytes, size_t first_row) {
    constexpr size_t kShort = 32;
    uint32_t* offsets = &offsets_[first_row + 1];
    uint8_t* nulls = &nulls_[first_row];
    size_t end = bytes.size();
    bytes.reserve(std::max(end + cursors.size() * kShort, nulls_.size() * kShort / 4));
    char* to = bytes.data();
    for (size_t i = 0; i < cursors.size(); ++i) {
      const char* at = cursors[i];
      const std::string_view value = read_value(at);
      nulls[i] = is_null_value(at);
      if (value.size() > kShort) [[unlikely]] {
        bytes.reserve(end + value.size() + cursors.size() * kShort);
        to = bytes.data();
      }
      copy_padded(to + end, value.data(), value.size());
      end += value.size();
      offsets[i] = static_cast<uint32_t>(end);
      cursors[i] = value.end();
    }
    bytes.resize(end);
  }

  const Ranges& ranges_;
  Column numbers_;
  Buffer<uint8_t> nulls_;
  Buffer<uint32_t> offsets_;
  std::vector<Part> parts_;
};

}  // namespace

Layout layout_of(const Schema& schema, const std::vector<bool>& present) {
  Layout layout(schema.size());
  for (size_t c = 0; c < schema.size(); ++c) {
    if (present[c]) layout[c] = schema[c].type.physical();
  }
  return layout;
}

Column encode_rows(const Batch& batch) {
  std::vector<Arrays> columns;
  for (const ColumnPtr& column : batch.columns) {
    if (!column) continue;
    columns.push_back(
        {column->physical(), column->nulls().data(), column->bytes().data(), column->offsets().data()});
  }
  // Each range is written where it cannot reach the next, and then moved up to the one before.
  const Ranges ranges(batch.rows);
  std::vector<size_t> starts(ranges.count() + 1);
  for (size_t part = 1; part < starts.size(); ++part) {
    starts[part] = part * kPadding;
    for (const Arrays& column : columns) starts[part] += column.most_bytes(ranges.begin(part));
  }
  Buffer<char> bytes(starts.back());
  Buffer<uint32_t> offsets(batch.rows + 1);
  offsets[0] = 0;
  std::vector<size_t> sizes(ranges.count());
  ranges.in_parallel([&](size_t part) {
    const std::span<const Arrays> all = columns;
    uint32_t* const ends = &offsets[1];
    char* const start = &bytes[starts[part]];
    char* to = start;
    for (size_t row = ranges.begin(part), end = ranges.end(part); row < end; ++row) {
      for (const Arrays& column : all) to = column.write(to, row);
      ends[row] = static_cast<uint32_t>(to - start);
    }
    sizes[part] = to - start;
  });
  size_t size = sizes[0];
  for (size_t part = 1; part < ranges.count(); size += sizes[part++]) {
    std::memmove(&bytes[size], &bytes[starts[part]], sizes[part]);
    for (uint32_t& offset : std::span(&offsets[ranges.begin(part) + 1], &offsets[ranges.end(part) + 1]))
      offset += static_cast<uint32_t>(size);
  }
  Column::check_byte_count(size);
  bytes.resize(size);
  return Column::of_strings(Buffer<uint8_t>(batch.rows, 0), std::move(offsets), std::move(bytes));
}

Batch decode_rows(std::span<const char* const> rows, const Layout& layout, const std::vector<bool>& wanted) {
  const Ranges ranges(rows.size());
  std::vector<std::optional<ColumnReader>> readers(layout.size());
  size_t read_up_to = 0;
  for (size_t c = 0; c < layout.size(); ++c) {
    if (!layout[c] || (!wanted.empty() && !wanted[c])) continue;
    readers[c].emplace(*layout[c], rows.size(), ranges);
    read_up_to = c + 1;
  }
  const Buffer<char> null_row(layout.size(), static_cast<char>(kNullLength));

  ranges.in_parallel([&](size_t part) {
    // A tile's rows stay in the first-level cache while its columns are read one after the other.
    constexpr size_t kTileRows = 64;
    std::array<const char*, kTileRows> tile{};
    for (size_t first = ranges.begin(part); first < ranges.end(part); first += kTileRows) {
      const std::span cursors(tile.data(), std::min(kTileRows, ranges.end(part) - first));
      for (size_t i = 0; i < cursors.size(); ++i) {
        cursors[i] = rows[first + i] != nullptr ? read_value(rows[first + i]).data() : null_row.data();
        const char* ahead = rows[std::min(first + i + kTileRows, rows.size() - 1)];
        __builtin_prefetch(ahead);
        if (ahead != nullptr) __builtin_prefetch(ahead + 64);
      }
      for (size_t c = 0; c < read_up_to; ++c) {
        if (readers[c]) {
          readers[c]->read(cursors, part, first);
        } else if (layout[c]) {
          for (const char*& cursor : cursors) cursor = read_value(cursor).end();
        }
      }
    }
  });

  Batch batch{.rows = rows.size()};
  for (auto& reader : readers) batch.columns.push_back(reader ? share(reader->finish()) : nullptr);
  return batch;
}

}  // namespace widen
