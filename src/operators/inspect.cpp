#include "operators/inspect.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <set>

#include "data/changes.h"
#include "data/collation.h"
#include "data/text.h"
#include "operators/join/dimension.h"

namespace widen {
namespace {

/// A key's rows, by start.
struct Timeline {
  Found found;
  /// Set if the rows have intervals.
  std::optional<Type> time;
  Buffer<int64_t> starts;
  /// Exclusive; INT64_MAX while open.
  Buffer<int64_t> ends;
  Mask is_delete;

  /// Versions end where the next one starts.
  void end_at_next_starts() {
    ends = Buffer<int64_t>(starts.size(), INT64_MAX);
    for (size_t row = 1; row < starts.size(); ++row) ends[row - 1] = starts[row];
  }
};

class Inspector {
 public:
  Inspector(const plan::Plan& plan, Store& store, const LookupRequest& request)
      : plan_(plan), store_(store), request_(request), zone_(plan.sources.front().table.zone) {}

  Found run() const {
    const plan::Node& node = best_node();
    const auto* join = std::get_if<plan::Join>(&node.operation);
    return at_time(join != nullptr ? of_dimension(node, *join) : of_table(node));
  }

 private:
  const SourceTable* table_of(const plan::Node& node) const {
    const std::optional<size_t> source = plan::source_of(node);
    return source && !std::holds_alternative<plan::Cache>(node.operation) ? &plan_.sources[*source].table
                                                                          : nullptr;
  }

  /// A table's own versions have all its columns, and a join knows the intervals of other histories.
  const plan::Node& best_node() const {
    std::map<int, const plan::Node*> by_preference;
    std::set<std::string> names;
    for (const plan::Node& node : plan_.nodes) {
      const auto* join = std::get_if<plan::Join>(&node.operation);
      const SourceTable* table = table_of(node);
      if (join == nullptr && (table == nullptr || table->key.empty())) continue;
      const std::string& name = *names.insert(join != nullptr ? join->dimension_name : table->name).first;
      const int preference = join != nullptr
                                 ? (join->from ? 1 : 3)
                                 : (std::holds_alternative<plan::Versions>(node.operation) ? 0 : 2);
      if (name == request_.table || name.ends_with("." + request_.table))
        by_preference.emplace(preference, &node);
    }
    if (!by_preference.empty()) return *by_preference.begin()->second;
    throw UsageError({}, fmt::format("the pipeline stores no table '{}' by key", request_.table),
                     fmt::format("It stores: {}.", absl::StrJoin(names, ", ")));
  }

  ColumnPtr parsed(const std::string& text, const Field& field) const {
    Column value(field.type.physical());
    if (text_parser(field.type)(text, field.type, zone_, value)) return share(std::move(value));
    throw UsageError({},
                     fmt::format("{} is no {}, as {} must be", excerpt(text), field.type.name(), field.name),
                     "Give a plain number or text, or a time like '2024-01-31 12:00:00'.");
  }

  /// The first `least` parts or more.
  Batch parsed_key(const Schema& fields, size_t least) const {
    std::vector<std::string> parts = request_.key;
    if (parts.size() == 1 && fields.size() > 1) parts = absl::StrSplit(request_.key[0], ',');
    if (parts.size() < least || parts.size() > fields.size()) {
      throw UsageError(
          {}, fmt::format("the key of {} has {} parts, not {}", request_.table, fields.size(), parts.size()),
          "Give: " +
              absl::StrJoin(fields, " ", [](std::string* out, const Field& field) { *out += field.name; }));
    }
    Batch key{.rows = 1};
    for (size_t i = 0; i < parts.size(); ++i) key.columns.push_back(parsed(parts[i], fields[i]));
    return key;
  }

  static Batch folded(Batch keys, const Schema& fields) {
    for (size_t i = 0; i < keys.columns.size(); ++i) {
      if (fields[i].type.id == TypeId::String)
        keys.columns[i] = share(collation_keys(keys[i], fields[i].type.collation));
    }
    return keys;
  }

  Timeline of_table(const plan::Node& node) const {
    const SourceTable& table = *table_of(node);
    const bool has_versions = std::holds_alternative<plan::Versions>(node.operation);
    // Daily snapshots are keyed by a day as well. Without it, the key names all its days.
    plan::Columns key_columns = table.key;
    const auto is_day = [&](size_t c) { return table.columns[c].type.id == TypeId::Date; };
    const bool is_daily =
        !has_versions && key_columns.size() > 1 && std::ranges::count_if(key_columns, is_day) == 1;
    const size_t parts_given =
        request_.key.size() > 1 ? request_.key.size() : 1 + std::ranges::count(request_.key[0], ',');
    const bool lists_days = is_daily && parts_given < key_columns.size();
    const size_t time_column = lists_days ? *std::ranges::find_if(key_columns, is_day) : table.columns.size();
    std::erase(key_columns, time_column);
    Schema fields;
    for (const size_t c : key_columns) fields.push_back(table.columns[c]);
    const Column wanted = encode_rows(folded(parsed_key(fields, fields.size()), fields));

    RowStore stored(store_, node.rows_name, layout_of(node.columns, node.needed));
    std::vector<bool> is_key(node.columns.size());
    for (const size_t c : key_columns) is_key[c] = true;
    Ids matches;
    stored.for_each([&](IdsView ids) {
      const Column keys = encode_rows(folded(select_columns(stored.get(ids, is_key), key_columns), fields));
      for (size_t row = 0; row < ids.size(); ++row) {
        if (keys.text(row) == wanted.text(0)) matches.push_back(ids[row]);
      }
    });

    Batch rows = stored.get(matches);
    Timeline timeline;
    if (has_versions || lists_days) {
      const auto time_of = [&](uint32_t row) { return rows[time_column].at<int64_t>(row); };
      Selection order = row_range(0, rows.rows);
      std::ranges::sort(order, {}, time_of);
      rows = take(rows, order);
      timeline.time = node.columns[time_column].type;
      for (uint32_t row = 0; row < rows.rows; ++row) {
        timeline.starts.push_back(time_of(row));
        timeline.ends.push_back(time_of(row) + 1);
        timeline.is_delete.push_back(has_versions && rows[time_column + 1].at<int64_t>(row) != 0);
      }
      if (has_versions) timeline.end_at_next_starts();
    }
    add_columns(timeline.found, table.columns, rows);
    return timeline;
  }

  Timeline of_dimension(const plan::Node& node, const plan::Join& join) const {
    const Setup setup{plan_, node, store_};
    Dimension dimension(setup, join);
    const Batch key = parsed_key(join.key_fields, join.key_fields.size());
    Timeline timeline;
    Buffer<Dimension::Entry> entries;
    for (const Dimension::Span& span : dimension.timeline_of(folded(key, join.key_fields))) {
      entries.push_back(span.entry);
      timeline.starts.push_back(span.first_time);
      timeline.ends.push_back(span.last_time == INT64_MAX ? INT64_MAX : span.last_time + 1);
      timeline.is_delete.push_back(!dimension.has_row(span.entry));
    }
    if (join.kind == plan::Join::Kind::AsOf) timeline.end_at_next_starts();
    if (join.from) timeline.time = setup.input_node(1).columns[join.from->column].type;
    add_columns(timeline.found, join.key_fields, take(key, Selection(entries.size(), 0)));
    add_columns(timeline.found, setup.input_node(1).columns, dimension.rows(entries));
    return timeline;
  }

  /// Adds the columns that are present, and whose names are new.
  static void add_columns(Found& found, const Schema& schema, const Batch& rows) {
    found.rows.rows = rows.rows;
    for (size_t c = 0; c < schema.size(); ++c) {
      if (!rows.columns[c] ||
          std::ranges::find(found.columns, schema[c].name, &Field::name) != found.columns.end())
        continue;
      found.columns.push_back(schema[c]);
      found.rows.columns.push_back(rows.columns[c]);
    }
  }

  static ColumnPtr bounds(const Buffer<int64_t>& times) {
    Column column(Physical::Int64);
    for (const int64_t time : times)
      time <= kSinceAlways || time == INT64_MAX ? column.append_null() : column.append<int64_t>(time);
    return share(std::move(column));
  }

  int64_t requested_time(const Type& type) const {
    const Type read_as = type.id == TypeId::Date ? Type::of(TypeId::Timestamp) : type;
    const auto time = parsed(request_.as_of.value_or(""), {"--as-of", read_as})->at<int64_t>(0);
    return type.id == TypeId::Date ? floor_div(time, kMicrosPerDay) : time;
  }

  Found at_time(Timeline timeline) const {
    Found& found = timeline.found;
    if (!timeline.time) {
      if (!request_.as_of) return found;
      throw UsageError({}, fmt::format("{} keeps only its current rows", request_.table),
                       "Leave --as-of out. A table keeps its history once a query reads it FOR SYSTEM_TIME.");
    }
    add_columns(found, {{"valid_from", *timeline.time}, {"valid_to", *timeline.time}},
                {{bounds(timeline.starts), bounds(timeline.ends)}, found.rows.rows});
    const int64_t time = request_.as_of ? requested_time(*timeline.time) : 0;
    Selection shown;
    for (uint32_t row = 0; row < found.rows.rows; ++row) {
      const bool holds_time = timeline.starts[row] <= time && time < timeline.ends[row];
      if (request_.as_of && holds_time) shown.clear();  // of ranges that overlap, the latest start wins
      if (timeline.is_delete[row] == 0 && (holds_time || !request_.as_of)) shown.push_back(row);
    }
    return {found.columns, take(found.rows, shown)};
  }

  const plan::Plan& plan_;
  Store& store_;
  const LookupRequest& request_;
  Zone zone_;
};

}  // namespace

Found look_up(const plan::Plan& plan, Store& store, const LookupRequest& request) {
  return Inspector(plan, store, request).run();
}

}  // namespace widen
