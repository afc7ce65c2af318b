#pragma once

#include "formats/decoder.h"
#include "formats/message_versions.h"

namespace widen {

/// 'json': a record is an object, or an array of objects.
class JsonDecoder final : public RowDecoder {
 public:
  JsonDecoder(const ExternalTable& table, const FieldList& fields)
      : rows_(fields, table.options), versions_(table.options) {}

  void decode(std::string_view record, ChangeBuilder& out) override;
  const Cells& read_row(std::string_view record) override { return rows_.read(parser_.parse(record)); }

 private:
  void add(const JsonNode& row, ChangeBuilder& out);

  JsonParser parser_;
  JsonRowReader rows_;
  MessageVersions versions_;
};

}  // namespace widen
