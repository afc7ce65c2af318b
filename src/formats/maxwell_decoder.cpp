#include "formats/maxwell_decoder.h"

#include <algorithm>

namespace widen {

Envelope MaxwellDecoder::parse(std::string_view record) {
  using enum Envelope::Kind;
  const JsonNode& message = *(message_ = &parser_.parse(record));
  const std::string_view type = message["type"].text;
  if (type == "bootstrap-start" || type == "bootstrap-complete") return {};
  const bool is_statement = type.starts_with("table-") || type.starts_with("database-");
  return {.kind = type == "table-drop" ? Drop
                  : is_statement       ? Statement
                                       : Rows,
          .database = message["database"].text,
          .table = message["table"].text};
}

Moment MaxwellDecoder::moment() const {
  // Only the time of a statement is in milliseconds.
  const int64_t unit = (*message_)["type"].text == "table-drop" ? kMicrosPerMilli : kMicrosPerSecond;
  const int64_t micros = std::max<int64_t>(commit_time((*message_)["ts"], unit), 0);
  return {micros, micros / kMicrosPerMilli};
}

void MaxwellDecoder::add_rows(ChangeBuilder& out) {
  const JsonNode& message = *message_;
  const std::string_view type = message["type"].text;
  const JsonNode& row = message["data"];
  if (!admit(message, row, out)) return;
  if (type == "bootstrap-insert")
    return out.add(ChangeKind::Upsert, readers_->new_rows.read(row), kSinceAlways);

  const int64_t time = commit_time(message["ts"], kMicrosPerSecond);
  if (type == "update") {
    add_patch(row, message["old"], time, out);
  } else if (type == "insert" || type == "delete") {
    out.add(type == "delete" ? ChangeKind::Delete : ChangeKind::Upsert, readers_->new_rows.read(row), time);
  } else {
    refuse_operation("type", message["type"], "maxwell-json");
  }
}

}  // namespace widen
