#include "formats/schema/table_history.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "data/text.h"

namespace widen {
namespace {

bool has_column(const std::map<std::string, size_t>& layout, size_t column) {
  return std::ranges::any_of(layout, [&](const auto& field) { return field.second == column; });
}

void check_names(const TableShape& shape) {
  if (shape.columns.empty() || shape.columns.size() > kMaxColumns) {
    throw Malformed(fmt::format("the message describes {} columns, and a table has 1 to {}",
                                shape.columns.size(), kMaxColumns));
  }
  std::set<std::string_view> names;
  for (const ColumnShape& column : shape.columns) {
    if (column.name.empty() || !names.insert(column.name).second)
      throw Malformed("the message describes a column twice, or without a name", column.name);
  }
}

}  // namespace

TableHistory::TableHistory(const Options& options, const Format& format, const std::string& text)
    : filter_(format),
      has_statements_(format.kind == FormatKind::Canal),
      renames_(read_renames(options)),
      accepted_(read_names(options, "schema.accepted-changes")) {
  if (!text.empty()) read(text);
}

std::vector<size_t> TableHistory::shown_columns() const {
  std::set<size_t> latest_layouts;
  for (const auto& [shard, eras] : shards_) latest_layouts.insert(eras.back().layout);
  // While a column is being replaced shard by shard, the newer one has the name.
  std::map<std::string_view, size_t> by_name;
  for (const size_t layout : latest_layouts) {
    for (const auto& [field, column] : layouts_[layout]) {
      size_t& shown = by_name[columns_[column].name];
      shown = std::max(shown, column);
    }
  }
  std::vector<size_t> shown;
  for (const auto& [name, column] : by_name) shown.push_back(column);
  std::ranges::sort(shown);
  return shown;
}

ColumnPtr TableHistory::fill_of(const KnownColumn& column, const Type& type) {
  Column value(type.physical());
  const std::optional<std::string>& text = column.default_value.text;
  if (!text || !text_parser(type)(*text, type, Zone(), value)) value.append_null();
  return share(std::move(value));
}

void TableHistory::describe(ExternalTable& table) const {
  const std::vector<size_t> shown = shown_columns();
  for (const size_t number : shown) {
    const KnownColumn& column = columns_[number];
    table.columns.push_back({column.name, column.type});
    table.origins.push_back({column.id, column.is_fresh ? fill_of(column, column.type) : nullptr});
  }
  for (const size_t number : key_) table.key.push_back(std::ranges::find(shown, number) - shown.begin());
  if (std::ranges::count(table.key, shown.size()) > 0) table.key.clear();
}

const TableHistory::KnownColumn* TableHistory::column_of(const ExternalTable& table, size_t column) const {
  if (!table.metadata_keys[column].empty()) return nullptr;
  const auto known = std::ranges::find(columns_, table.origins[column].id, &KnownColumn::id);
  return known == columns_.end() ? nullptr : &*known;
}

bool TableHistory::describes(const ExternalTable& table) const {
  const std::vector<size_t> shown = shown_columns();
  if (std::ranges::count(table.metadata_keys, "") != std::ssize(shown)) return false;
  for (size_t c = 0; c < shown.size(); ++c) {
    const KnownColumn& known = columns_[shown[c]];
    const Field& field = table.columns[c];
    if (known.id != table.origins[c].id || known.name != field.name || !known.type.same_values(field.type))
      return false;
  }
  return true;
}

std::optional<UsageError> TableHistory::doubt_about(const SourceTable& table) const {
  for (size_t c = 0; c < table.columns.size(); ++c) {
    const KnownColumn* column = table.needed[c] ? column_of(table, c) : nullptr;
    if (column == nullptr || column->doubt.empty() || std::ranges::count(accepted_, column->name) > 0)
      continue;
    return UsageError(
        table.place, fmt::format("the column {} of {} {}", excerpt(column->name), table.name, column->doubt),
        "Leave it out of the query. Or name it in 'schema.accepted-changes': rows then have the "
        "source's value from their next change on.");
  }
  return std::nullopt;
}

std::vector<size_t> TableHistory::layouts_of(const TableShape& shape) const {
  std::set<std::string_view> names;
  for (const ColumnShape& column : shape.columns) names.insert(column.name);
  std::vector<size_t> found;
  for (size_t layout = 0; layout < layouts_.size(); ++layout) {
    const auto is_named = [](const auto& field, std::string_view name) { return field.first == name; };
    if (std::ranges::equal(layouts_[layout], names, is_named)) found.push_back(layout);
  }
  return found;
}

bool TableHistory::holds(size_t layout, const TableShape& shape) const {
  return std::ranges::all_of(shape.columns, [&](const ColumnShape& sent) {
    const KnownColumn& known = columns_[layouts_[layout].at(sent.name)];
    const std::optional<Type> wider = wider_type(known.type, sent.type);
    return wider ? wider->same_values(known.type) : known.type.id == TypeId::String && !known.doubt.empty();
  });
}

std::optional<size_t> TableHistory::layout_at(std::string_view shard, const Moment& moment,
                                              const std::vector<size_t>& layouts) const {
  const auto eras = shards_.find(shard);
  if (eras == shards_.end()) return std::nullopt;
  const Era* chosen = nullptr;
  for (const Era& era : eras->second) {
    if (std::ranges::count(layouts, era.layout) > 0 && (chosen == nullptr || !moment.is_before(era.since)))
      chosen = &era;
  }
  const Era& last = eras->second.back();
  // A message that is only sent again keeps its commit time.
  const bool has_changed_back = !has_statements_ && chosen != &last && last.since.is_before(moment) &&
                                last.since.committed < moment.committed;
  if (chosen == nullptr || has_changed_back) return std::nullopt;
  return chosen->layout;
}

TableHistory::Reading TableHistory::reading(size_t layout, const ExternalTable& table) const {
  Reading result{FieldList(table.columns.size()), std::vector<ColumnPtr>(table.columns.size())};
  for (size_t c = 0; c < table.columns.size(); ++c) {
    const KnownColumn* known = column_of(table, c);
    if (known == nullptr) continue;
    for (const auto& [name, column] : layouts_[layout]) {
      if (&columns_[column] == known) result.fields[c] = name;
    }
    if (result.fields[c].empty()) result.fills[c] = fill_of(*known, table.columns[c].type);
  }
  return result;
}

const TableHistory::Era* TableHistory::era_at(const std::string& shard, const Moment& moment) const {
  const Era* found = nullptr;
  if (!knows(shard)) return found;
  for (const Era& era : shards_.at(shard)) {
    if (!moment.is_before(era.since)) found = &era;
  }
  return found;
}

void TableHistory::add_era(const std::string& shard, Era era, const Layout& layout) {
  era.layout = std::ranges::find(layouts_, layout) - layouts_.begin();
  if (era.layout == layouts_.size()) layouts_.push_back(layout);
  std::vector<Era>& eras = shards_[shard];
  eras.insert(std::ranges::find_if(eras, [&](const Era& other) { return era.since.is_before(other.since); }),
              era);
}

size_t TableHistory::layout_of_others(const Moment& moment, const std::vector<size_t>& layouts) const {
  Era latest{.layout = layouts.front()};
  for (const auto& [shard, eras] : shards_) {
    for (const Era& era : eras) {
      const bool is_nearer = !moment.is_before(era.since) && !era.since.is_before(latest.since);
      if (is_nearer && std::ranges::count(layouts, era.layout) > 0) latest = era;
    }
  }
  return latest.layout;
}

void TableHistory::learn(const std::string& shard, const Moment& moment, const TableShape& shape) {
  check_names(shape);
  const std::vector<size_t> named = layouts_of(shape);
  const std::optional<size_t> own = layout_at(shard, moment, named);
  const bool is_like_another = !named.empty() && era_at(shard, moment) == nullptr;
  const Layout layout = own               ? layouts_[*own]
                        : is_like_another ? layouts_[layout_of_others(moment, named)]
                                          : infer(shard, moment, shape);
  for (const ColumnShape& column : shape.columns) widen(columns_[layout.at(column.name)], column.type);
  if (empty()) set_key(shape.key, layout);
  if (!own) add_era(shard, {moment}, layout);
}

TableHistory::Layout TableHistory::infer(const std::string& shard, const Moment& moment,
                                         const TableShape& shape) {
  const Era* era = era_at(shard, moment);
  Layout lost = era != nullptr ? layouts_[era->layout]
                : knows(shard) ? layouts_[shards_.at(shard).front().layout]
                : empty()      ? Layout()
                               : layouts_.back();
  Layout layout;
  for (const ColumnShape& sent : shape.columns) layout.insert(lost.extract(sent.name));
  std::string unexplained;
  for (const ColumnShape& sent : shape.columns) {
    if (layout.contains(sent.name)) continue;
    const auto renamed = std::ranges::find_if(lost, [&](const auto& field) {
      return columns_[field.second].name == sent.name ||  // another shard has been renamed
             std::ranges::count(renames_, std::pair(field.first, sent.name)) > 0 ||
             std::ranges::count(renames_, std::pair(sent.name, field.first)) > 0;
    });
    if (renamed != lost.end()) {
      if (era != nullptr) columns_[renamed->second].name = sent.name;
      layout[sent.name] = lost.extract(renamed).mapped();
    } else if (const auto known = column_to_join(sent.name, shard, moment);
               known && !has_column(layout, *known)) {
      layout[sent.name] = *known;
    } else {
      layout[sent.name] = add_column(sent);
      if (std::ranges::count(accepted_, sent.name) == 0) unexplained = sent.name;
    }
  }
  if (lost.empty() || unexplained.empty()) return layout;
  throw Malformed(
      fmt::format("{0} has the column {1} and lacks {2}, and no message says why. If that is a rename, set "
                  "'schema.renamed' to both names, as in 'old:new'; if {1} is new, name it in "
                  "'schema.accepted-changes'; if "
                  "this is another table, choose one with 'table.include'",
                  excerpt(shard), excerpt(unexplained), excerpt(lost.begin()->first)));
}

std::optional<size_t> TableHistory::column_to_join(const std::string& name, const std::string& shard,
                                                   const Moment& moment) const {
  for (const size_t column : shown_columns()) {
    if (columns_[column].name != name) continue;
    const auto had_it = [&](const Era& era) {
      return !moment.is_before(era.since) && has_column(layouts_[era.layout], column);
    };
    if (!knows(shard) || std::ranges::none_of(shards_.at(shard), had_it)) return column;
  }
  return std::nullopt;
}

size_t TableHistory::add_column(const ColumnShape& shape) {
  KnownColumn column{shape, shape.name};
  while (std::ranges::count(columns_, column.id, &KnownColumn::id) > 0) column.id += '\'';
  column.is_fresh = !empty();
  if (column.is_fresh) set_default(column, shape.default_value);
  columns_.push_back(std::move(column));
  return columns_.size() - 1;
}

void TableHistory::set_default(KnownColumn& column, const ColumnDefault& value) {
  column.default_value = value;
  if (value.kind == ColumnDefault::Kind::Computed)
    column.doubt = "was added, and no message tells its value in the earlier rows";
}

void TableHistory::widen(KnownColumn& column, const Type& type) {
  const std::optional<Type> wider = wider_type(column.type, type);
  if (!wider && column.doubt.empty())
    column.doubt = fmt::format("has been both {} and {}", column.type.name(), type.name());
  column.type = wider.value_or(Type::of(TypeId::String));
}

void TableHistory::set_key(const std::vector<std::string>& names, const Layout& layout) {
  key_.clear();
  for (const std::string& name : names) {
    const auto field = layout.find(name);
    if (field == layout.end()) return key_.clear();
    key_.push_back(field->second);
  }
}

void TableHistory::settle() {
  for (KnownColumn& column : columns_) column.is_fresh = false;
}

}  // namespace widen
