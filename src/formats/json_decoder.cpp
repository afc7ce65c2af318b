#include "formats/json_decoder.h"

namespace widen {

void JsonDecoder::decode(std::string_view record, ChangeBuilder& out) {
  const JsonNode& root = parser_.parse(record);
  if (root.kind == RawKind::Array) {
    for (const JsonNode& row : root) add(row, out);
  } else {
    add(root, out);
  }
}

void JsonDecoder::add(const JsonNode& row, ChangeBuilder& out) {
  if (!versions_.field().empty() && !versions_.admit(row.at_path(versions_.field()), out)) return;
  out.add(ChangeKind::Upsert, rows_.read(row), kNoCommitTime);
}

}  // namespace widen
