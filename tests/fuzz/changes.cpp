// The first byte chooses JSON, Debezium, Canal or Maxwell, and each line of the rest is a message.
#include <absl/strings/str_split.h>

#include "every_type.h"
#include "formats/envelope_decoder.h"
#include "formats/schema/table_history.h"
#include "fuzz.h"

namespace widen {
namespace {

using Lines = std::vector<std::string>;

/// Every node of the record, or nothing if it is refused.
std::optional<std::string> outline(JsonParser& parser, std::string_view record) {
  try {
    const JsonNode& root = parser.parse_copy(record);
    std::string text;
    for (const JsonNode& node : std::span(&root, root.span))
      (((text += node.key) += ':') += node.text) += std::to_string(static_cast<int>(node.kind));
    return text;
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

void check_layouts(const Lines& lines) {
  JsonParser experienced;
  for (const std::string& line : lines) {
    JsonParser fresh;
    expect(outline(experienced, line) == outline(fresh, line), "earlier records change no result");
  }
}

void decode(const Lines& lines, const Format& format) {
  static const SourceTable kTable = table_of_every_type();
  ChangeBuilder builder(kTable, format);
  const auto decoder = make_decoder(kTable, format, physical_fields(kTable));
  for (const std::string& line : lines) {
    PaddedRecord record;
    builder.attempt([&] { decoder->decode(record.assign(line), builder); });
  }
  std::map<std::string, uint64_t> counts;
  const Batch rows = builder.finish(counts).rows;
  for (const ColumnPtr& column : rows.columns)
    expect(column->size() == rows.rows, "a bad record leaves nothing");
}

void follow(EnvelopeDecoder& decoder, const Envelope& envelope, TableHistory& history) {
  if (envelope.kind == Envelope::Kind::Statement)
    history.follow(std::string(envelope.sql), std::string(envelope.database), decoder.moment());
  if (envelope.kind != Envelope::Kind::Rows || decoder.description().empty()) return;
  const TableShape shape = decoder.shape();
  history.learn(decoder.shard(), decoder.moment(), shape);
  const auto layout = history.layout_at(decoder.shard(), decoder.moment(), history.layouts_of(shape));
  expect(layout && history.holds(*layout, shape), "a message that was learnt can be read");
}

void follow_columns(const Lines& lines, const Format& format) {
  ExternalTable table;
  const auto decoder = make_envelope_decoder(table, format, {});
  TableHistory history(table.options, format, "");
  for (const std::string& line : lines) {
    try {
      PaddedRecord record;
      TableHistory next = history;
      follow(*decoder, decoder->open(record.assign(line)), next);
      history = std::move(next);
    } catch (const Malformed&) {
    }
  }
  expect(TableHistory(table.options, format, history.text()).text() == history.text(),
         "a history is stored whole");
  history.describe(table);
}

}  // namespace

void fuzz(std::string_view input) {
  constexpr FormatKind kKinds[] = {FormatKind::Json, FormatKind::Debezium, FormatKind::Canal,
                                   FormatKind::Maxwell};
  if (input.empty()) return;
  const auto choice = static_cast<uint8_t>(input[0]);
  const Format format{.kind = kKinds[choice % 4],
                      .decimals = (choice & 4) != 0 ? DecimalHandling::Base64 : DecimalHandling::Unknown};
  const Lines lines = absl::StrSplit(std::string(input.substr(1)), '\n');
  if (!format.is_changelog()) check_layouts(lines);
  decode(lines, format);
  if (format.is_changelog()) follow_columns(lines, format);
}

}  // namespace widen
