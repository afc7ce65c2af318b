#pragma once

#include <string>
#include <vector>

#include "data/changes.h"
#include "data/text.h"
#include "formats/field_names.h"
#include "formats/format.h"
#include "plan/table.h"

namespace widen {

/// A row of a batch. Without a batch, there is no such row.
struct RowRef {
  const Batch* batch = nullptr;
  size_t row = 0;

  explicit operator bool() const { return batch != nullptr; }
};

/// Calls `visit(before, after)` for each delete, update and insert of a step, in that order.
template <typename Visit>
void for_each_change(const TargetChanges& step, Visit visit) {
  for (size_t row = 0; row < step.deleted.rows; ++row) visit(RowRef{&step.deleted, row}, RowRef{});
  for (size_t row = 0; row < step.written.rows; ++row) {
    visit(row < step.replaced.rows ? RowRef{&step.replaced, row} : RowRef{}, RowRef{&step.written, row});
  }
}

/// The columns that readers should see, under their own names.
FieldList visible_fields(const TargetTable& table);

/// Writes changes as records, with no line end. Equal changes give equal bytes.
class Encoder {
 public:
  /// Fields are written in the order of the columns, or of `order` if that lists them.
  Encoder(const ExternalTable& table, Format format, const FieldList& fields,
          const std::vector<size_t>& order = {});

  /// What Target::old_columns() must be.
  std::vector<size_t> old_columns() const;

  /// The line that a file starts with, with its line end, or "".
  std::string header() const;

  /// Appends one record. A plain format writes only `after`.
  void append(RowRef before, RowRef after, std::string& out);

 private:
  struct Output {
    size_t column;
    std::string name;
    /// The name in quotes, and a colon.
    std::string json_key;
    Type type;
    TextPrinter print;
  };

  void append_csv(RowRef row, std::string& out);
  void append_object(RowRef row, std::string& out) const;
  void append_json_value(const Output& field, const Column& values, size_t row, std::string& out) const;
  void append_text(const Output& field, const Column& values, size_t row, std::string& out) const;

  Format format_;
  Zone zone_;
  bool may_quote_numbers_;
  std::vector<Output> fields_;
  std::string scratch_;
};

/// One row as a JSON object, for people.
std::string row_as_json(const Schema& columns, const Zone& zone, const Batch& rows, size_t row);

/// Appends the text in quotes, with JSON's escapes.
void append_json_string(std::string_view text, std::string& out);

}  // namespace widen
