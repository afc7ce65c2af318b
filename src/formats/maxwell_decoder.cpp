#include "formats/maxwell_decoder.h"

namespace widen {

void MaxwellDecoder::decode(std::string_view record, ChangeBuilder& out) {
  const JsonNode& message = parser_.parse(record);
  if (!is_included(message, "database", "table")) return;
  const std::string_view type = message["type"].text;
  if (type == "bootstrap-start" || type == "bootstrap-complete") return;
  if (type == "table-drop") refuse_emptying("DROP");
  if (type.starts_with("table-") || type.starts_with("database-")) {
    return out.count("statements without rows skipped");
  }
  const JsonNode& row = message["data"];
  if (!open(message, row, out)) return;
  if (type == "bootstrap-insert") return out.add(ChangeKind::Upsert, new_rows_.read(row), kSinceAlways);

  const int64_t time = commit_time(message["ts"], kMicrosPerSecond);
  if (type == "update") {
    add_patch(row, message["old"], time, out);
  } else if (type == "insert" || type == "delete") {
    out.add(type == "delete" ? ChangeKind::Delete : ChangeKind::Upsert, new_rows_.read(row), time);
  } else {
    refuse_operation("type", message["type"], "maxwell-json");
  }
}

}  // namespace widen
