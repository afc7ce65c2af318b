#pragma once

#include "formats/decoder.h"
#include "formats/message_versions.h"

namespace widen {

/// 'csv': fields in the order of the columns, or of CsvDialect::header_names.
class CsvDecoder final : public RowDecoder {
 public:
  CsvDecoder(const ExternalTable& table, const Format& format, const FieldList& fields);

  void decode(std::string_view record, ChangeBuilder& out) override;
  const Cells& read_row(std::string_view record) override;

 private:
  void split(std::string_view record);
  bool repeats_names() const;
  const Cells& pick_cells(std::string_view record);

  const Format& format_;
  MessageVersions versions_;
  /// Of the fields, in their order.
  std::vector<std::string> names_;
  /// For each column, its place among the fields.
  std::vector<size_t> places_;
  size_t version_place_ = kNoField;
  Buffer<RawValue> values_;
  Buffer<char> scratch_;
  Cells cells_;
  /// Where the values lay that `cells_` point to.
  const RawValue* picked_from_ = nullptr;
};

/// Looks for the header among the first records of `text`, past any title, and completes `format` from it.
/// Returns where the rows start, or nothing if `text` has no whole record but blank ones. Throws Malformed.
std::optional<size_t> read_csv_header(std::string_view text, char line_end, const SourceTable& table,
                                      Format& format);

}  // namespace widen
