#pragma once

#include <re2/re2.h>

#include <span>

#include "formats/decoder.h"
#include "formats/message_versions.h"

namespace widen {

/// A METADATA key of a changelog format, and where its messages have the value.
struct EnvelopeField {
  std::string_view key;
  std::string_view path;
  WireType wire;
};

std::span<const EnvelopeField> envelope_fields(FormatKind kind);

/// What the changelog formats share: a JSON envelope around the rows, which names their origin and time.
class EnvelopeDecoder : public Decoder {
 public:
  EnvelopeDecoder(const ExternalTable& table, const Format& format, const FieldList& fields);

 protected:
  /// Whether 'database.include' and 'table.include' admit the names that `origin` has in these fields.
  bool is_included(const JsonNode& origin, std::string_view database_field,
                   std::string_view table_field) const;
  /// Whether the message is of a wanted version, as its envelope or else `row` says. If so, its metadata
  /// is given to `out`.
  bool open(const JsonNode& envelope, const JsonNode& row, ChangeBuilder& out);
  /// Adds an update whose `old` has only the fields that changed.
  void add_patch(const JsonNode& row, const JsonNode& old, int64_t commit_time, ChangeBuilder& out);

  /// In microseconds, from a count of `unit` microseconds.
  static int64_t commit_time(const JsonNode& count, int64_t unit);
  /// Throws for a TRUNCATE or DROP, whose place among the changes of other partitions is not known.
  [[noreturn]] static void refuse_emptying(std::string_view statement);
  [[noreturn]] static void refuse_operation(std::string_view field, const JsonNode& value,
                                            std::string_view format);

  JsonParser parser_;
  JsonRowReader new_rows_;
  JsonRowReader old_rows_;

 private:
  MessageVersions versions_;
  std::unique_ptr<RE2> database_pattern_;
  std::unique_ptr<RE2> table_pattern_;
  std::vector<std::pair<size_t, EnvelopeField>> metadata_;
  Cells patched_;
};

}  // namespace widen
