// The first byte chooses a dialect, and the rest is a file. A field that is written comes back as it was.
#include "every_type.h"
#include "formats/csv_decoder.h"
#include "fuzz.h"

namespace widen {
namespace {

Format format_by(unsigned bits) {
  Format format{.kind = FormatKind::Csv};
  if ((bits & 1) != 0) format.csv.header = true;
  if ((bits & 2) != 0) format.csv.escape = '\\';
  if ((bits & 4) != 0) format.csv.null_literal = "\\N";
  format.csv.allows_comments = (bits & 8) != 0;
  return format;
}

void check_round_trip(std::string_view text, const CsvDialect& csv) {
  std::string line;
  csv.append_field(text, line);
  expect(csv.record_end(line + '\n', '\n') == line.size(), "a written field is one record");
  Buffer<RawValue> fields;
  Buffer<char> scratch;
  csv.split(line, fields, scratch);
  expect(fields.size() == 1 && fields[0].text == text && fields[0].kind == RawKind::Text,
         "a field comes back");
}

}  // namespace

void fuzz(std::string_view input) {
  static const SourceTable kTable = table_of_every_type();
  if (input.empty()) return;
  Format format = format_by(static_cast<uint8_t>(input[0]));
  check_round_trip(input.substr(1), format.csv);
  const std::string file = std::string(input.substr(1)) + '\n';
  std::string_view rest = file;
  try {
    if (format.csv.header)
      rest.remove_prefix(read_csv_header(rest, '\n', kTable, format).value_or(rest.size()));
  } catch (const Malformed&) {
    return;
  }
  ChangeBuilder builder(kTable, format);
  CsvDecoder decoder(kTable, format, physical_fields(kTable));
  for (size_t end = 0; (end = format.csv.record_end(rest, '\n')) != std::string_view::npos;
       rest.remove_prefix(end + 1)) {
    PaddedRecord record;
    builder.attempt([&] { decoder.decode(record.assign(rest.substr(0, end)), builder); });
  }
  std::map<std::string, uint64_t> counts;
  const Batch rows = builder.finish(counts).rows;
  for (const ColumnPtr& column : rows.columns)
    expect(column->size() == rows.rows, "a bad record leaves nothing");
}

}  // namespace widen
