#pragma once

#include <memory>
#include <optional>

#include "formats/envelope_decoder.h"

namespace widen {

/// 'debezium-json', with or without the schema that Kafka Connect wraps around a change.
class DebeziumDecoder final : public EnvelopeDecoder {
 public:
  DebeziumDecoder(const ExternalTable& table, const Format& format, const FieldList& fields);

  Moment moment() const override;
  std::string_view description() override {
    return schema_ != nullptr ? schema_->prefix : std::string_view();
  }
  TableShape shape() override { return debezium_shape(row_schema(), format_); }

 private:
  /// A schema, which is many times longer than the change, and the same in message after message.
  struct KnownSchema {
    /// The text before the payload.
    std::string prefix;
    /// For each column, as those readers find it.
    std::vector<WireType> wire_types;
    const Readers* matched_by = nullptr;
  };

  Envelope parse(std::string_view record) override;
  void add_rows(ChangeBuilder& out) override;

  /// False for a tombstone.
  bool find_change();
  KnownSchema* remember(std::string_view prefix);
  const JsonNode& row_schema();
  void use_schema(ChangeBuilder& out);
  std::vector<WireType> read_wire_types();

  const Format& format_;
  FieldList fields_;
  std::string_view record_;
  const JsonNode* change_ = nullptr;
  /// Null for a message without one.
  KnownSchema* schema_ = nullptr;
  JsonParser schema_parser_;
  std::vector<std::unique_ptr<KnownSchema>> schemas_;
  /// For a message that is laid out unusually.
  KnownSchema unusual_schema_;
  /// What the builder was last told. A null pointer is a message without a schema.
  std::optional<const KnownSchema*> schema_in_use_;
  Cells no_cells_;
};

}  // namespace widen
