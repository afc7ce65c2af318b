#include "formats/raw_value.h"

#include <fmt/core.h>
#include <simdjson.h>

namespace widen {

const RawValue* OwnedValue::set_text(std::string_view text) {
  value_ = {text_.assign(text), RawKind::Text};
  return &value_;
}

const RawValue* OwnedValue::set_number(int64_t number) {
  value_ = {text_.assign(std::to_string(number)), RawKind::Number};
  return &value_;
}

void check_record_size(size_t bytes) {
  if (bytes > kMaxRecordBytes) {
    throw Malformed(fmt::format("the record is longer than the limit of {} MiB", kMaxRecordBytes >> 20));
  }
}

void refuse_many_values() {
  throw Malformed(fmt::format("the record has more than the limit of {} values. Send fewer rows in each",
                              kMaxRecordValues));
}

void refuse_many_fields() {
  throw Malformed(
      fmt::format("a row has more than the limit of {} fields. Look for a missing line end", kMaxRowFields));
}

void check_utf8(std::string_view text) {
  if (!simdjson::validate_utf8(text.data(), text.size())) {
    throw Malformed(
        "the text is not UTF-8. For a file in another encoding, name it, as in 'encoding' = 'windows-1252' "
        "or 'GBK'");
  }
}

}  // namespace widen
