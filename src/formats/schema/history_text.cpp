// A TableHistory as it is stored in a position: a line for each thing, which starts with a word.
#include <iomanip>
#include <sstream>

#include "formats/schema/table_history.h"

namespace widen {
namespace {

/// Indexed by the number that is stored, which so does not depend on the order in TypeId.
constexpr TypeId kStoredTypes[] = {TypeId::Boolean,   TypeId::TinyInt,     TypeId::SmallInt, TypeId::Int,
                                   TypeId::BigInt,    TypeId::Float,       TypeId::Double,   TypeId::Decimal,
                                   TypeId::String,    TypeId::Bytes,       TypeId::Date,     TypeId::Time,
                                   TypeId::Timestamp, TypeId::TimestampLtz};

}  // namespace

std::string TableHistory::text() const {
  std::ostringstream out;
  for (const KnownColumn& column : columns_) {
    const ColumnDefault& value = column.default_value;
    out << "column " << std::quoted(column.id) << ' ' << std::quoted(column.name) << ' '
        << std::ranges::find(kStoredTypes, column.type.id) - kStoredTypes << ' ' << column.type.precision
        << ' ' << column.type.scale << ' ' << static_cast<int>(value.kind) << ' ' << value.text.has_value()
        << ' ' << std::quoted(value.text.value_or("")) << ' ' << column.is_fresh << ' '
        << std::quoted(column.doubt) << '\n';
  }
  for (const size_t column : key_) out << "key " << column << '\n';
  for (const Layout& layout : layouts_) {
    out << "layout " << layout.size();
    for (const auto& [name, column] : layout) out << ' ' << std::quoted(name) << ' ' << column;
    out << '\n';
  }
  for (const auto& [shard, eras] : shards_) {
    for (const Era& era : eras) {
      out << "era " << std::quoted(shard) << ' ' << era.since.committed << ' ' << era.since.sent << ' '
          << era.since.sequence << ' ' << era.layout << ' ' << era.statement << '\n';
    }
  }
  for (const auto& [table, statements] : drafts_) {
    for (const std::string& sql : statements)
      out << "draft " << std::quoted(table) << ' ' << std::quoted(sql) << '\n';
  }
  if (is_stale_) out << "stale\n";
  return std::move(out).str();
}

void TableHistory::read(const std::string& text) {
  std::istringstream in(text);
  const auto number_below = [&](size_t limit) {
    size_t number = 0;
    if (!(in >> number) || number >= limit) in.setstate(std::ios::badbit);
    return in ? number : 0;
  };
  std::string name;
  for (std::string word; in >> word;) {
    if (word == "column") {
      KnownColumn& column = columns_.emplace_back();
      in >> std::quoted(column.id) >> std::quoted(column.name);
      column.type.id = kStoredTypes[number_below(std::size(kStoredTypes))];
      in >> column.type.precision >> column.type.scale;
      column.default_value.kind = static_cast<ColumnDefault::Kind>(number_below(3));
      const bool has_text = number_below(2) == 1;
      in >> std::quoted(name) >> column.is_fresh >> std::quoted(column.doubt);
      if (has_text) column.default_value.text = name;
    } else if (word == "key") {
      key_.push_back(number_below(columns_.size()));
    } else if (word == "layout") {
      Layout& layout = layouts_.emplace_back();
      for (size_t count = number_below(kMaxColumns + 1); count > 0 && in >> std::quoted(name); --count)
        layout[name] = number_below(columns_.size());
    } else if (word == "era") {
      in >> std::quoted(name);
      Era& era = shards_[name].emplace_back();
      in >> era.since.committed >> era.since.sent >> era.since.sequence;
      era.layout = number_below(layouts_.size());
      in >> era.statement;
    } else if (word == "draft") {
      in >> std::quoted(name);
      in >> std::quoted(drafts_[name].emplace_back());
    } else {
      is_stale_ = word == "stale";
      if (!is_stale_) in.setstate(std::ios::badbit);
    }
  }
  if (in.bad() || !in.eof())
    throw RunError("the state describes a topic's columns in a way that this release of widen cannot read");
}

}  // namespace widen
