#include "formats/field_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unicode/unistr.h>

#include <algorithm>

namespace widen {
namespace {

constexpr size_t kMostShapes = 16;

std::string folded(std::string_view name) {
  std::string result;
  icu::UnicodeString::fromUTF8(name).findAndReplace(u"\u00a0", u" ").trim().foldCase().toUTF8String(result);
  return result;
}

/// Most names are short, and a call of memcmp() would cost more than comparing them.
bool same_name(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  const auto ends_match = [&]<typename Word>(Word) {
    const size_t last = size - sizeof(Word);
    return load<Word>(a.data()) == load<Word>(b.data()) && load<Word>(&a[last]) == load<Word>(&b[last]);
  };
  if (size >= 8 && size <= 16) return ends_match(uint64_t{});
  if (size >= 4 && size < 8) return ends_match(uint32_t{});
  return a == b;
}

}  // namespace

FieldList physical_fields(const ExternalTable& table) {
  FieldList fields;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    const bool is_metadata = column < table.metadata_keys.size() && !table.metadata_keys[column].empty();
    fields.push_back(is_metadata ? "" : table.columns[column].name);
  }
  return fields;
}

Renames read_renames(const Options& options) {
  Renames links;
  for (const std::string& entry : read_names(options, "schema.renamed")) {
    std::vector<std::string> names = absl::StrSplit(entry, ':', absl::SkipWhitespace());
    if (names.size() != 2) {
      throw UsageError(options.place("schema.renamed"), "'schema.renamed' is not valid",
                       "Write it like 'old:new, older:newer'.");
    }
    for (std::string& name : names) absl::StripAsciiWhitespace(&name);
    links.emplace_back(names[0], names[1]);
  }
  return links;
}

FieldNames::FieldNames(const FieldList& fields, const Options& options) : fields_(fields) {
  for (size_t column = 0; column < fields.size(); ++column) {
    if (!fields[column].empty()) exact_[fields[column]] = column;
  }
  add_renames(options);
  for (const auto* names : {&exact_, &renamed_}) {
    for (const auto& [name, column] : *names) {
      size_t& owner = loose_.try_emplace(folded(name), column).first->second;
      if (owner != column) owner = kNoField;
    }
  }
}

void FieldNames::add_renames(const Options& options) {
  Renames links = read_renames(options);
  const auto column_of = [&](const std::string& name) {
    return exact_.contains(name) ? exact_.at(name) : renamed_.contains(name) ? renamed_.at(name) : kNoField;
  };
  // A column may have either name, and renames may form a chain, so each round ties the loose ends on.
  while (!links.empty()) {
    const auto link = std::ranges::find_if(links, [&](const auto& names) {
      return std::min(column_of(names.first), column_of(names.second)) != kNoField;
    });
    if (link == links.end()) break;
    const size_t column = std::min(column_of(link->first), column_of(link->second));
    for (const std::string& name : {link->first, link->second}) {
      if (column_of(name) == kNoField) renamed_[name] = column;
      if (column_of(name) != column) {
        throw UsageError(
            options.place("schema.renamed"),
            fmt::format("{} and {} are different columns", excerpt(link->first), excerpt(link->second)),
            "Declare the column once, under one of its names.");
      }
    }
    links.erase(link);
  }
  stray_renames_ = std::move(links);
}

void FieldNames::check_renames(const Options& options) const {
  if (stray_renames_.empty()) return;
  const auto& [old_name, new_name] = stray_renames_.front();
  throw UsageError(options.place("schema.renamed"),
                   fmt::format("neither {} nor {} is a column", excerpt(old_name), excerpt(new_name)),
                   "Declare the column under one of its names, in the same case.");
}

std::vector<size_t> FieldNames::match(std::span<const std::string_view> names) const {
  std::vector<size_t> places(fields_.size(), kNoField);
  std::vector<bool> taken(names.size());
  for (const auto* known : {&exact_, &renamed_, &loose_}) {
    const std::vector<size_t> settled = places;
    for (size_t place = 0; place < names.size(); ++place) {
      if (taken[place]) continue;
      const auto found = known->find(known == &loose_ ? folded(names[place]) : std::string(names[place]));
      if (found == known->end()) continue;
      const size_t column = found->second;
      if (column == kNoField) {
        throw Malformed(fmt::format("the field {} fits several columns. Spell it as one of them does",
                                    excerpt(names[place])));
      }
      taken[place] = true;
      if (settled[column] != kNoField) continue;
      if (places[column] != kNoField) {
        throw Malformed(fmt::format("the fields {} and {} both fit the column. Remove or rename one",
                                    excerpt(names[places[column]]), excerpt(names[place])),
                        fields_[column]);
      }
      places[column] = place;
    }
  }
  return places;
}

JsonRowReader::JsonRowReader(const FieldList& fields, const Options& options)
    : names_(fields, options), cells_(fields.size() + 1) {}

const Cells& JsonRowReader::read(const JsonNode& object) {
  if (object.shape != last_shape_ || object.shape == 0) {
    last_shape_ = 0;
    find_cells(object);
    last_shape_ = object.shape;
  }
  return cells_;
}

void JsonRowReader::find_cells(const JsonNode& object) {
  if (object.kind != RawKind::Object) {
    throw Malformed(
        fmt::format("a row is {}, not a JSON object", object.is_null() ? "missing" : excerpt(object.text)));
  }
  if (!shapes_.empty() && read_as(shapes_.front(), object)) return;
  auto shape = std::ranges::find_if(shapes_, [&](const Shape& known) { return read_as(known, object); });
  std::ranges::fill(cells_, nullptr);
  if (shape == shapes_.end()) {
    if (shapes_.size() == kMostShapes) shapes_.pop_back();
    shape = shapes_.insert(shapes_.end(), shape_of(object));
  }
  std::rotate(shapes_.begin(), shape, shape + 1);
  read_as(shapes_.front(), object);
}

bool JsonRowReader::read_as(const Shape& shape, const JsonNode& object) {
  const size_t count = shape.keys.size();
  size_t place = 0;
  for (const JsonNode& field : object) {
    if (place == count || !same_name(field.key, shape.keys[place])) return false;
    cells_[shape.columns[place++]] = &field;
  }
  return place == count;
}

JsonRowReader::Shape JsonRowReader::shape_of(const JsonNode& object) const {
  std::vector<std::string_view> keys;
  for (const JsonNode& field : object) {
    check_field_count(keys.size() + 1);
    keys.push_back(field.key);
  }
  const std::vector<size_t> places = names_.match(keys);
  Shape shape{{keys.begin(), keys.end()}, std::vector<size_t>(keys.size(), places.size())};
  for (size_t column = 0; column < places.size(); ++column) {
    if (places[column] != kNoField) shape.columns[places[column]] = column;
  }
  return shape;
}

}  // namespace widen
