#include "operators/withheld.h"

#include <fmt/core.h>

#include "data/text.h"

namespace widen {

Withheld::Withheld(const Setup& setup, const Schema& schema, plan::Columns label)
    : place_(setup.node.place),
      schema_(schema),
      label_(std::move(label)),
      causes_(setup.store, setup.part("withheld"), {Physical::Int64, Physical::String}, {0}) {}

void Withheld::forget(IdsView ids) {
  if (causes_.rows().size() == 0) return;
  for (const RowId entry : causes_.find({{id_column(ids)}, ids.size()})) {
    if (causes_.rows().contains(entry)) causes_.erase(entry);
  }
}

void Withheld::add(const Rows& rows, const expr::Failures& failures) {
  if (failures.empty()) return;
  Ids ids;
  Column causes(Physical::String);
  for (const expr::Failure& failure : failures) {
    std::string name;
    for (const size_t c : label_) {
      if (!rows.batch.columns[c]) continue;
      name += fmt::format("{}{} = {}", name.empty() ? ", in the row with " : " and ", schema_[c].name,
                          excerpt(value_text(rows.batch[c], failure.row, schema_[c].type)));
    }
    ids.push_back(rows.ids[failure.row]);
    causes.append_text(failure.cause + name);
  }
  Batch batch{{id_column(ids)}, ids.size()};
  Selection created;
  const Ids entries = causes_.claim(batch, created);
  batch.columns.push_back(share(std::move(causes)));
  causes_.rows().put(take(entries, created), take(batch, created));
}

void Withheld::report(Report& report) {
  constexpr size_t kExamples = 3;
  RowStore& rows = causes_.rows();
  report.withheld_rows += rows.size();
  RowId cursor = 0;
  const Batch batch = rows.get(rows.next_ids(cursor, std::min(kExamples, rows.size())));
  for (size_t row = 0; row < batch.rows; ++row) {
    report.withheld_examples.push_back(fmt::format("{}: {}", place_, batch[1].text(row)));
  }
}

void unmark(Mask& mask, const expr::Failures& failures) {
  for (const expr::Failure& failure : failures) mask[failure.row] = 0;
}

}  // namespace widen
