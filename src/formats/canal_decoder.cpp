#include "formats/canal_decoder.h"

namespace widen {

Envelope CanalDecoder::parse(std::string_view record) {
  using enum Envelope::Kind;
  const JsonNode& message = *(message_ = &parser_.parse(record));
  const std::string_view type = message["type"].text;
  const bool is_statement = message["isDdl"].text == "true" || type == "CREATE" || type == "QUERY";
  return {.kind = type == "TRUNCATE" ? Truncate
                  : type == "ERASE"  ? Drop
                  : is_statement     ? Statement
                                     : Rows,
          .database = message["database"].text,
          .table = message["table"].text,
          .sql = is_statement ? message["sql"].text : ""};
}

Moment CanalDecoder::moment() const {
  return moment_of((*message_)["es"], (*message_)["ts"], (*message_)["id"]);
}

std::string_view CanalDecoder::description() {
  const JsonNode& types = (*message_)["mysqlType"];
  return types.kind == RawKind::Object ? types.text : "";
}

void CanalDecoder::add_rows(ChangeBuilder& out) {
  const JsonNode& message = *message_;
  const std::string_view type = message["type"].text;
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
    if (!admit(message, row, out)) continue;
    if (type == "UPDATE") {
      add_patch(row, *old, time, out);
    } else {
      out.add(type == "DELETE" ? ChangeKind::Delete : ChangeKind::Upsert, readers_->new_rows.read(row), time);
    }
  }
}

}  // namespace widen
