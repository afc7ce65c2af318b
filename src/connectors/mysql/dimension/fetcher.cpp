#include "connectors/mysql/dimension/fetcher.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/dimension/key_query.h"
#include "connectors/mysql/source/conversion.h"
#include "connectors/mysql/source/decoder.h"
#include "operators/tables/table.h"

namespace widen::mysql {
namespace {

Selection unmarked(std::span<const uint8_t> marks) {
  Selection rows;
  for (uint32_t row = 0; row < marks.size(); ++row) {
    if (marks[row] == 0) rows.push_back(row);
  }
  return rows;
}

void keep(Fetched& fetched, SelectionView rows) {
  for (size_t i = 0; i < rows.size(); ++i) fetched.key_rows[i] = fetched.key_rows[rows[i]];
  fetched.key_rows.resize(rows.size());
}

class MySqlFetcher : public Fetcher {
 public:
  MySqlFetcher(SourceTable table, TableMapping mapping)
      : table_(std::move(table)), mapping_(std::move(mapping)) {
    table_.dead_letters = true;  // the runtime decides what a bad record does
    const expr::Context context{table_.place, mapping_.server_zone.value_or(table_.zone)};
    for (size_t part = 0; part < table_.key.size(); ++part) {
      const size_t c = table_.key[part];
      stored_keys_.push_back(expr::cast(expr::column(part, table_.columns[c].type), stored(c).type, context));
    }
  }

  void check() override { open(); }

  void open() override {
    inputs_.clear();
    server_.emplace(mapping_.settings.endpoint);
    const TableName& name = mapping_.definition.name;
    const TableDefinition now = load_table(server_->connection(), name);
    std::vector<std::string> selected;
    for (size_t c = 0; c < table_.columns.size(); ++c) {
      if (!table_.needed[c]) continue;
      const std::optional<size_t> column = now.find(stored(c).name);
      if (!column || now.columns[*column].signature() != stored(c).signature()) throw_altered();
      inputs_.push_back({c, ColumnDecoder(*server_, name, stored(c))});
      selected.push_back(inputs_.back().decoder.expression());
    }
    std::vector<ColumnDefinition> key;
    for (const size_t c : table_.key) key.push_back(stored(c));
    query_.emplace(name, std::move(key), selected);
  }

  Fetched fetch(const Batch& keys) override {
    Fetched fetched = read(keys);
    keep(fetched, convert(fetched.changes, {}, table_, mapping_, 0, fetched.bad_records));
    const Selection exact = exact_matches(fetched, keys);
    fetched.changes = take(fetched.changes, exact);
    keep(fetched, exact);
    return fetched;
  }

 private:
  struct Input {
    /// Its number in the pipeline's table.
    size_t column;
    ColumnDecoder decoder;
  };

  const ColumnDefinition& stored(size_t column) const {
    return mapping_.definition.columns[mapping_.columns[column].column];
  }

  [[noreturn]] void throw_altered() const {
    throw RunError(fmt::format("{} has been altered since this run began.\n  Run again.",
                               mapping_.definition.name.text()));
  }

  /// In MySQL's types. A key that they cannot hold is not asked for.
  Fetched read(const Batch& keys) {
    Batch asked{.rows = keys.rows};
    expr::Failures failures;
    for (const expr::ExprPtr& part : stored_keys_)
      asked.columns.push_back(expr::evaluate(*part, keys, failures));
    Buffer<uint8_t> is_done(keys.rows, 0);
    for (const expr::Failure& failure : failures) is_done[failure.row] = 1;
    const Selection wanted = unmarked(is_done);

    Fetched fetched;
    std::vector<Column> values;
    for (const Input& input : inputs_) values.emplace_back(stored(input.column).type.physical());
    for (SelectionView rest = wanted; !rest.empty();) {
      server_->connection().stream(query_->next(asked, rest), [&](Connection::RowView row) {
        fetched.key_rows.push_back(std::stoul(std::string(row[0])));
        if (is_done[fetched.key_rows.back()]++ != 0) throw_altered();  // its unique index is gone
        for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i].decoder.append_text(row[i + 1], values[i]);
      });
    }
    const size_t rows = fetched.key_rows.size();
    fetched.changes = {{std::vector<ColumnPtr>(table_.columns.size()), rows},
                       Buffer<ChangeKind>(rows, ChangeKind::Upsert),
                       Buffer<int64_t>(rows, kNoCommitTime)};
    for (size_t i = 0; i < inputs_.size(); ++i)
      fetched.changes.rows.columns[inputs_[i].column] = share(std::move(values[i]));
    return fetched;
  }

  /// Only a collation makes different keys equal. But a cast on the way to the server may round a key, or
  /// read '007' as 7.
  Selection exact_matches(const Fetched& fetched, const Batch& keys) const {
    const Selection rows = row_range(0, fetched.key_rows.size());
    Buffer<uint8_t> differs(rows.size(), 0);
    for (size_t part = 0; part < table_.key.size() && !rows.empty(); ++part) {
      const size_t c = table_.key[part];
      if (stored(c).collation.empty())
        mark_different(fetched.changes.rows[c], rows, keys[part], fetched.key_rows, differs);
    }
    return unmarked(differs);
  }

  SourceTable table_;
  TableMapping mapping_;
  /// Each part of the key in MySQL's type, over a batch of keys.
  std::vector<expr::ExprPtr> stored_keys_;
  std::optional<Server> server_;
  std::vector<Input> inputs_;
  std::optional<KeyQuery> query_;
};

}  // namespace

std::unique_ptr<Fetcher> make_fetcher(SourceTable table, TableMapping mapping) {
  return std::make_unique<MySqlFetcher>(std::move(table), std::move(mapping));
}

}  // namespace widen::mysql
