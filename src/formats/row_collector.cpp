#include "formats/row_collector.h"

#include <array>
#include <charconv>
#include <utility>

#include "expr/utf8.h"

namespace widen {
namespace {

constexpr size_t kRowsPerBatch = 8192;
constexpr size_t kBytesPerBatch = 16 << 20;

/// The digits after the point, up to the last that is not 0.
int fraction_digits(std::string_view text) {
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return 0;
  text.remove_prefix(point + 1);
  return static_cast<int>(text.substr(0, text.find_first_not_of("0123456789")).find_last_not_of('0') + 1);
}

/// The parsers round a fraction, and take any bytes for a string.
bool is_exact(std::string_view text, const Type& type) {
  if (type.id == TypeId::String || type.id == TypeId::Row) return expr::is_utf8(text);
  if (type.id == TypeId::Decimal) return fraction_digits(text) <= type.scale;
  return !(type.is_timestamp() || type.id == TypeId::Time) || fraction_digits(text) <= type.precision;
}

}  // namespace

RowCollector::RowCollector(const TargetTable& target, const BatchVisitor& visit)
    : target_(target), visit_(visit), columns_(empty_columns(target.columns)) {
  for (const Field& column : target.columns) parsers_.push_back(text_parser(column.type));
}

void RowCollector::add_text(size_t column, std::string_view text, const Zone& zone) {
  const Type& type = target_.columns[column].type;
  if (text.data() == nullptr || !is_exact(text, type)) return;
  // An integer may lie in a column that has a scale.
  if (type.is_integer() && fraction_digits(text) == 0) text = text.substr(0, text.find('.'));
  parsers_[column](text, type, zone, columns_[column]);
}

void RowCollector::add_integer(size_t column, int64_t value) {
  const Type& type = target_.columns[column].type;
  if (type.is_integer() && integer_fits(type.id, value)) return columns_[column].append<int64_t>(value);
  std::array<char, 24> text{};
  add_text(column, {text.data(), std::to_chars(text.begin(), text.end(), value).ptr}, target_.zone);
}

void RowCollector::add_double(size_t column, double value) {
  if (target_.columns[column].type.id == TypeId::Double) return columns_[column].append<double>(value);
  std::array<char, 400> text;  // the longest double, without an exponent
  const char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr;
  add_text(column, {text.data(), end}, target_.zone);
}

void RowCollector::end_row() {
  size_t bytes = 0;
  for (Column& column : columns_) {
    if (column.size() == rows_) column.append_null();
    bytes += column.byte_size();
  }
  if (++rows_ == kRowsPerBatch || bytes >= kBytesPerBatch) flush();
}

void RowCollector::flush() {
  if (rows_ == 0) return;
  visit_(make_batch(std::exchange(columns_, empty_columns(target_.columns)), std::exchange(rows_, 0)));
}

}  // namespace widen
