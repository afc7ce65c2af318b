#include "upkeep/fitting/alteration.h"

#include <algorithm>

namespace widen::upkeep {
namespace {

using Columns = std::vector<ColumnRecord>;

/// For each column, the one that it was: by origin and name, else by origin, else by name.
std::vector<std::optional<size_t>> match(const Columns& columns, const Columns& earlier) {
  std::vector<std::optional<size_t>> matches(columns.size());
  std::vector<bool> is_taken(earlier.size());
  for (const auto& [by_origin, by_name] : {std::pair(true, true), {true, false}, {false, true}}) {
    for (size_t c = 0; c < columns.size(); ++c) {
      for (size_t e = 0; e < earlier.size() && !matches[c]; ++e) {
        if (is_taken[e] || (by_origin && columns[c].origin != earlier[e].origin) ||
            (by_name && columns[c].name != earlier[e].name))
          continue;
        matches[c] = e;
        is_taken[e] = true;
      }
    }
  }
  return matches;
}

bool is_same(const ColumnRecord& a, const ColumnRecord& b) {
  return a.name == b.name && a.origin == b.origin;
}

bool has_same_type(const ColumnRecord& a, const ColumnRecord& b) {
  return a.type.same_values(b.type) && a.type.nullable == b.type.nullable &&
         a.type.from_unsigned == b.type.from_unsigned;
}

bool is_read(const Manifest& manifest, Hash root) {
  return std::ranges::any_of(manifest.nodes, [&](const NodeRecord& node) {
    return node.inputs.empty() && std::ranges::count(node.needed, root) > 0;
  });
}

}  // namespace

Alteration alteration_of(const Draft& draft, const plan::Target& target, const TargetRecord& was,
                         const Manifest& before) {
  const Columns columns = draft.columns_of(target);
  Alteration alteration{was.earlier_names, std::ranges::equal(columns, was.columns, is_same)};
  if (alteration.has_same_columns && std::ranges::equal(columns, was.columns, has_same_type))
    return alteration;

  alteration.earlier_names.clear();
  const auto matches = match(columns, was.columns);
  std::vector<bool> stays(was.columns.size());
  for (size_t c = 0; c < columns.size(); ++c) {
    const ColumnRecord* earlier = matches[c] ? &was.columns[*matches[c]] : nullptr;
    alteration.earlier_names.push_back(earlier == nullptr          ? ""
                                       : was.earlier_names.empty() ? earlier->name
                                                                   : was.earlier_names[*matches[c]]);
    if (earlier != nullptr && earlier->origin == columns[c].origin) {
      stays[*matches[c]] = true;
      alteration.changes_rows = alteration.changes_rows || !is_stored_alike(earlier->type, columns[c].type);
      continue;
    }
    const Hash root = columns[c].is_computed ? 0 : draft.identities[target.node].columns[c].root;
    alteration.keeps_nodes = alteration.keeps_nodes && root != 0 && !is_read(before, root);
    alteration.changes_rows = alteration.changes_rows || earlier != nullptr || draft.fills.contains(root);
  }
  // An expression that goes may have been withholding rows.
  for (size_t e = 0; e < stays.size(); ++e)
    alteration.keeps_nodes = alteration.keeps_nodes && (stays[e] || !was.columns[e].is_computed);
  return alteration;
}

}  // namespace widen::upkeep
