#pragma once

#include <map>
#include <span>

#include "formats/decoder.h"
#include "formats/message_versions.h"
#include "formats/schema/table_shape.h"
#include "formats/table_filter.h"

namespace widen {

/// A METADATA key of a changelog format, and where its messages have the value.
struct EnvelopeField {
  std::string_view key;
  std::string_view path;
  WireType wire;
};

std::span<const EnvelopeField> envelope_fields(FormatKind kind);

/// What a message of a changelog is about.
struct Envelope {
  enum class Kind { Nothing, Rows, Statement, Truncate, Drop };

  Kind kind = Kind::Nothing;
  std::string_view database;
  /// The level between the two, in PostgreSQL.
  std::string_view schema;
  std::string_view table;
  /// Of a Statement.
  std::string_view sql;
};

/// What the changelog formats share: a JSON envelope around the rows, which names their origin and time.
class EnvelopeDecoder : public Decoder {
 public:
  EnvelopeDecoder(const ExternalTable& table, const Format& format, const FieldList& fields);

  void decode(std::string_view record, ChangeBuilder& out) final;

  // decode() in steps, for a reader that follows its tables. All of them throw Malformed.

  /// The other methods are about this message. Changes of tables that are not read are Nothing.
  const Envelope& open(std::string_view record);
  /// Adds its rows, or empties its table.
  void apply(ChangeBuilder& out);

  /// The name of its table, or "".
  const std::string& shard() const { return shard_; }
  virtual Moment moment() const = 0;
  /// Its description of its columns, as text. Empty if it has none.
  virtual std::string_view description() { return {}; }
  virtual TableShape shape() { return {}; }
  /// From now on, rows have these fields. Lists that have one number must be equal.
  void use_fields(size_t number, const FieldList& fields);

 protected:
  struct Readers {
    JsonRowReader new_rows;
    JsonRowReader old_rows;
  };

  virtual Envelope parse(std::string_view record) = 0;
  virtual void add_rows(ChangeBuilder& out) = 0;

  /// Whether the message is of a wanted version, as its envelope or else `row` says. If so, its metadata
  /// is given to `out`.
  bool admit(const JsonNode& envelope, const JsonNode& row, ChangeBuilder& out);
  /// Adds an update whose `old` has only the fields that changed.
  void add_patch(const JsonNode& row, const JsonNode& old, int64_t commit_time, ChangeBuilder& out);

  /// In microseconds, from a count of `unit` microseconds.
  static int64_t commit_time(const JsonNode& count, int64_t unit);
  /// From two times in milliseconds, of which either stands in for the other.
  static Moment moment_of(const JsonNode& committed, const JsonNode& sent, const JsonNode& sequence);
  [[noreturn]] static void refuse_operation(std::string_view field, const JsonNode& value,
                                            std::string_view format);

  JsonParser parser_;
  Readers* readers_ = &declared_readers_;

 private:
  bool is_included();

  Readers declared_readers_;
  std::map<size_t, Readers> other_readers_;
  MessageVersions versions_;
  TableFilter filter_;
  std::vector<std::pair<size_t, EnvelopeField>> metadata_;
  Envelope envelope_;
  std::string shard_;
  /// What the filter has said, by shard.
  absl::flat_hash_map<std::string, bool> included_;
  Cells patched_;
};

/// `format` is a changelog format. As make_decoder() otherwise.
std::unique_ptr<EnvelopeDecoder> make_envelope_decoder(const ExternalTable& table, const Format& format,
                                                       const FieldList& fields);

}  // namespace widen
