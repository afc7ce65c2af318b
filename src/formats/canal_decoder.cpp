#include "formats/canal_decoder.h"

namespace widen {

void CanalDecoder::decode(std::string_view record, ChangeBuilder& out) {
  const JsonNode& message = parser_.parse(record);
  if (!is_included(message, "database", "table")) return;
  const std::string_view type = message["type"].text;
  if (type == "TRUNCATE" || type == "ERASE") refuse_emptying(type == "ERASE" ? "DROP" : type);
  if (message["isDdl"].text == "true" || type == "CREATE" || type == "QUERY") {
    return out.count("statements without rows skipped");
  }
  // INIT is a snapshot's row, from services that imitate Canal.
  if (type != "INSERT" && type != "UPDATE" && type != "DELETE" && type != "INIT") {
    refuse_operation("type", message["type"], "canal-json");
  }
  const JsonNode& rows = message["data"];
  if (rows.kind != RawKind::Array) refuse_operation("data", rows, "canal-json");

  const int64_t time = type == "INIT" ? kSinceAlways : commit_time(message["es"], kMicrosPerMilli);
  const JsonNode& olds = message["old"];
  auto next_old = olds.begin();
  for (const JsonNode& row : rows) {
    const JsonNode* old = &olds;
    if (type == "UPDATE" && !olds.is_null()) {
      if (olds.kind != RawKind::Array || next_old == olds.end()) {
        throw Malformed("the field 'old' does not have an entry for each row of 'data'");
      }
      old = &*next_old;
      ++next_old;
    }
    if (!open(message, row, out)) continue;
    if (type == "UPDATE") {
      add_patch(row, *old, time, out);
    } else {
      out.add(type == "DELETE" ? ChangeKind::Delete : ChangeKind::Upsert, new_rows_.read(row), time);
    }
  }
}

}  // namespace widen
