#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/change_builder.h"
#include "formats/field_names.h"
#include "formats/format.h"
#include "plan/table.h"

namespace widen {

/// Turns the records of one format into one table's changes. A record must be followed in memory by a
/// line end and kPadding more bytes. Not thread-safe.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// Adds the record's changes, if it has any. Throws Malformed, so call it in ChangeBuilder::attempt().
  virtual void decode(std::string_view record, ChangeBuilder& out) = 0;
};

/// The decoder of a format whose record is one row, as a message's key is.
class RowDecoder : public Decoder {
 public:
  /// The result lasts until the next call. Throws Malformed.
  virtual const Cells& read_row(std::string_view record) = 0;
};

/// Declares the options for message versions, which every source that has a format takes.
void declare_schema_options(Options& options);

/// These read the format's metadata and the 'schema.*' options from `table`, and throw UsageError if those
/// are wrong. `table` and `format` must outlive the decoder.
std::unique_ptr<Decoder> make_decoder(const ExternalTable& table, const Format& format,
                                      const FieldList& fields);
std::unique_ptr<RowDecoder> make_row_decoder(const ExternalTable& table, const Format& format,
                                             const FieldList& fields);

/// Throws UsageError for a wrong 'schema.*' option, or for a metadata column that is neither among the
/// connector's `metadata_keys` nor the format's.
void check_decoding(const ExternalTable& table, const Format& format, std::vector<std::string> metadata_keys);

}  // namespace widen
