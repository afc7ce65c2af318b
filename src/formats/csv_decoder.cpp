#include "formats/csv_decoder.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>

namespace widen {
namespace {

constexpr int kMostTitleRows = 50;
constexpr std::string_view kUsualDelimiters = ",;\t|";

bool is_empty(const RawValue& value) { return value.text.find_first_not_of(' ') == std::string_view::npos; }

std::vector<size_t> match(const FieldNames& columns, const std::vector<std::string>& names) {
  return columns.match(std::vector<std::string_view>(names.begin(), names.end()));
}

/// A record that may be the header.
struct Candidate {
  CsvDialect csv;
  size_t rows_start = 0;
  std::vector<size_t> places;
  ptrdiff_t matches = -1;
};

/// The first of the records that name the most columns, if `csv` has the right delimiter.
Candidate best_header(std::string_view text, char line_end, const FieldNames& columns, CsvDialect csv) {
  Candidate best;
  Buffer<RawValue> values;
  Buffer<char> scratch;
  size_t at = 0;
  for (int row = 0; row <= kMostTitleRows; ++row) {
    const size_t size = csv.record_end(text.substr(at), line_end);
    if (size == std::string_view::npos) break;
    std::string_view record = text.substr(at, size);
    at += size + 1;
    if (record.ends_with('\r')) record.remove_suffix(1);
    try {
      csv.split(record, values, scratch);
    } catch (const Malformed&) {
      continue;  // a title, or another delimiter
    }
    if (std::ranges::all_of(values, is_empty)) continue;
    csv.header_names.clear();
    for (const RawValue& value : values) csv.header_names.emplace_back(value.text);
    const std::vector<size_t> places = match(columns, csv.header_names);
    const auto matches = std::ranges::count_if(places, [](size_t place) { return place != kNoField; });
    if (matches > best.matches) best = {csv, at, places, matches};
    if (matches == std::ssize(places)) break;
  }
  return best;
}

}  // namespace

std::optional<size_t> read_csv_header(std::string_view text, char line_end, const SourceTable& table,
                                      Format& format) {
  CsvDialect& csv = format.csv;
  const FieldList fields = physical_fields(table);
  const FieldNames columns(fields, table.options);
  Candidate best;
  for (const char delimiter : csv.delimiter_is_set ? std::string_view(&csv.delimiter, 1) : kUsualDelimiters) {
    CsvDialect guess = csv;
    guess.delimiter = delimiter;
    Candidate candidate = best_header(text, line_end, columns, guess);
    if (candidate.matches > best.matches) best = std::move(candidate);
  }
  if (best.matches < 0) return std::nullopt;
  const std::vector<std::string>& names = best.csv.header_names;
  for (size_t column = 0; column < fields.size() && !format.is_read_back; ++column) {
    if (fields[column].empty() || best.places[column] != kNoField || !table.needed[column]) continue;
    check_utf8(text.substr(0, best.rows_start));
    const std::string nearest = suggest(fields[column], names);
    throw Malformed(
        fmt::format("the header does not name this column. {}",
                    nearest.empty() ? "Add it, or link the two names with 'schema.renamed'" : nearest),
        fields[column]);
  }
  const std::string version_field = MessageVersions(table.options).field();
  if (!version_field.empty() && std::ranges::count(names, version_field) == 0) {
    throw Malformed(fmt::format("the header does not have the version field {}", excerpt(version_field)));
  }
  csv = best.csv;
  csv.delimiter_has_space =
      names.size() > 1 &&
      std::all_of(names.begin() + 1, names.end(), [](const auto& name) { return name.starts_with(' '); });
  if (csv.delimiter_has_space) {
    for (std::string& name : std::span(csv.header_names).subspan(1)) name.erase(0, 1);
  }
  return best.rows_start;
}

CsvDecoder::CsvDecoder(const ExternalTable& table, const Format& format, const FieldList& fields)
    : format_(format), versions_(table.options), names_(format.csv.header_names), cells_(fields.size()) {
  if (names_.empty()) {
    std::ranges::copy_if(fields, std::back_inserter(names_), [](const auto& name) { return !name.empty(); });
  }
  places_ = match(FieldNames(fields, table.options), names_);
  if (versions_.field().empty()) return;
  version_place_ = std::ranges::find(names_, versions_.field()) - names_.begin();
  if (version_place_ == names_.size() && format.csv.header != true && format.csv.header_names.empty()) {
    throw UsageError(table.options.place("schema.version-field"), "CSV has no such field",
                     "Declare it as a column, in its place among the fields.");
  }
}

void CsvDecoder::decode(std::string_view record, ChangeBuilder& out) {
  const CsvDialect& csv = format_.csv;
  if (csv.allows_comments && record.starts_with('#')) return;
  split(record);
  if (format_.is_read_back) return out.add(ChangeKind::Upsert, pick_cells(record), kNoCommitTime);
  if (csv.header == true && std::ranges::all_of(values_, is_empty)) return out.count("empty rows skipped");
  if (csv.header != false && repeats_names()) {
    if (csv.header) return out.count("repeated headers skipped");
    throw Malformed(fmt::format(
        "the record looks like a header. Set '{}header' to 'true' if it is one, or to 'false' if it is a row",
        format_.prefix));
  }
  if (version_place_ != kNoField &&
      !versions_.admit(version_place_ < values_.size() ? values_[version_place_] : RawValue{}, out)) {
    return;
  }
  out.add(ChangeKind::Upsert, pick_cells(record), kNoCommitTime);
}

const Cells& CsvDecoder::read_row(std::string_view record) {
  split(record);
  return pick_cells(record);
}

void CsvDecoder::split(std::string_view record) {
  check_utf8(record);
  format_.csv.split(record, values_, scratch_);
}

bool CsvDecoder::repeats_names() const {
  return std::ranges::equal(values_, names_, [](const RawValue& value, const std::string& name) {
    return value.text.size() == name.size() && absl::EqualsIgnoreCase({value.text.data(), name.size()}, name);
  });
}

const Cells& CsvDecoder::pick_cells(std::string_view record) {
  // Spreadsheets leave empty cells after the last column, in the header or in the rows.
  size_t expected = names_.size();
  while (expected > values_.size() && names_[expected - 1].empty()) --expected;
  const bool pads = format_.csv.header == true || values_.size() == expected + 1;
  if (values_.size() != expected && (values_.size() < expected || !pads ||
                                     !std::ranges::all_of(std::span(values_).subspan(expected), is_empty))) {
    const bool other_delimiter =
        values_.size() == 1 && record.find_first_of(kUsualDelimiters) != std::string_view::npos;
    throw Malformed(fmt::format(
        "the record has {} field{}, not {}. {}", values_.size(), values_.size() == 1 ? "" : "s", expected,
        other_delimiter ? fmt::format("Set '{}field-delimiter'", format_.prefix)
                        : "Give each column a field, in quotes if it holds the delimiter"));
  }
  if (std::exchange(picked_from_, values_.data()) == values_.data()) return cells_;
  for (size_t column = 0; column < cells_.size(); ++column) {
    cells_[column] = places_[column] == kNoField ? nullptr : &values_[places_[column]];
  }
  return cells_;
}

}  // namespace widen
