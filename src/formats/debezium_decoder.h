#pragma once

#include <map>

#include "formats/envelope_decoder.h"

namespace widen {

/// 'debezium-json', with or without the schema that Kafka Connect wraps around a change.
class DebeziumDecoder final : public EnvelopeDecoder {
 public:
  DebeziumDecoder(const ExternalTable& table, const Format& format, const FieldList& fields);

  void decode(std::string_view record, ChangeBuilder& out) override;

 private:
  /// A schema, which is many times longer than the change, and the same in message after message.
  struct KnownSchema {
    /// The text before the payload.
    std::string prefix;
    /// For each column. Empty until a message of this schema is decoded.
    std::vector<WireType> wire_types;
  };

  void decode_change(const JsonNode& change, std::string_view record, KnownSchema* schema,
                     ChangeBuilder& out);
  KnownSchema* remember(std::string_view prefix);
  void use_schema(KnownSchema* schema, std::string_view record, ChangeBuilder& out);
  std::vector<WireType> read_wire_types(const JsonNode& schema) const;

  FieldList fields_;
  JsonParser schema_parser_;
  std::vector<std::unique_ptr<KnownSchema>> schemas_;
  /// For a message that is laid out unusually.
  KnownSchema unusual_schema_;
  /// What the builder was last told. A null pointer is a message without a schema.
  std::optional<const KnownSchema*> schema_in_use_;
  Cells no_cells_;
};

}  // namespace widen
