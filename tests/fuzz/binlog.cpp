// The input is a binlog without checksums and without its first four bytes. Only RunError may be thrown.
#include "connectors/mysql/binlog/compression.h"
#include "connectors/mysql/binlog/json.h"
#include "connectors/mysql/binlog/json_differences.h"
#include "connectors/mysql/binlog/transactions.h"
#include "connectors/mysql/binlog/values.h"
#include "fuzz.h"

namespace widen::mysql {
namespace {

constexpr std::string_view kDocument = R"({"a": 1, "list": [{}, [], "]"], "q\"": {"b": null}})";

void decode(std::string_view bytes, const CellFormat& format) {
  std::string text;
  switch (format.type) {
    using enum FieldType;
    case Decimal:
      if (format.precision <= kMaxDecimalDigits) decode_decimal(bytes, format.precision, format.scale);
      return format_binary_decimal(bytes, format.precision, format.scale, text);
    case Date:
      return static_cast<void>(decode_date(bytes));
    case Time:
      return static_cast<void>(decode_time(bytes));
    case DateTime:
      return static_cast<void>(decode_datetime(bytes));
    case Timestamp:
      return static_cast<void>(decode_timestamp(bytes));
    case Json:
      return format_json(bytes, true, text);
    case CompressedBlob:
    case CompressedVarChar:
      return static_cast<void>(unpack_column(bytes, text));
    default:
      return;
  }
}

class EveryTable final : public ChangeListener {
  std::optional<size_t> watch(const TableName& /*table*/) override { return 0; }
  void check_layout(size_t /*table*/, const TableMap& /*layout*/) override {}
  void keep_rows() override {}
  void on_unknown_rows(const std::optional<TableName>& /*table*/, std::string_view /*cause*/) override {}
  bool on_statement(const LoggedStatement& /*statement*/, int64_t /*commit_time*/,
                    bool /*in_transaction*/) override {
    return false;
  }

  void on_row(size_t /*table*/, const TableMap& layout, const RowChange& row,
              int64_t /*commit_time*/) override {
    for (const std::span<const Cell> image : {row.before, row.after}) {
      for (size_t c = 0; c < image.size(); ++c) {
        if (image[c].state == Cell::State::Value) decode(image[c].bytes, layout.columns.at(c));
        if (image[c].state == Cell::State::Difference) apply_json_differences(kDocument, image[c].bytes);
      }
    }
  }
};

}  // namespace
}  // namespace widen::mysql

void widen::fuzz(std::string_view input) {
  using namespace mysql;
  EveryTable listener;
  TransactionReader reader({}, listener);
  try {
    for (ByteReader in(input); !in.done();)
      unpack(Event::read(in), [&](const Event& event) { reader.read(event); });
  } catch (const RunError&) {
  }
}
