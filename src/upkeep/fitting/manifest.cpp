#include "upkeep/fitting/manifest.h"

#include <nlohmann/json.hpp>

// Names of fields and numbers of enumerators are the stored format.
namespace widen {
static_assert(static_cast<int>(TypeId::Decimal) == 8 && static_cast<int>(TypeId::Row) == 17);
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, id, precision, scale, nullable, from_unsigned)
}  // namespace widen

namespace widen::upkeep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnRecord, name, origin, type, is_computed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceRecord, id, table, shape, position_key, reader, is_stale, lacks,
                                   resumes_history, is_incomplete)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeRecord, name, role, signature, inputs, table, generation, needed,
                                   rows_name, rows, is_orphan)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TargetRecord, name, signature, columns, node, generation, outbox, phase,
                                   is_gated, needs_new_nodes, takes_over, shadow, earlier_names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, sources, nodes, targets, left_targets, serial, next_outbox,
                                   is_rebuilding, until_caught_up)

namespace {

const std::string kKey = "manifest";

std::string text_of(const Manifest& manifest) { return nlohmann::json(manifest).dump(); }

}  // namespace

std::optional<Manifest> load_manifest(const Store& store) {
  const auto text = store.get(kKey);
  if (!text) return std::nullopt;
  return nlohmann::json::parse(*text).get<Manifest>();
}

void save_manifest(const Manifest& manifest, Transaction& transaction) {
  transaction.put(kKey, text_of(manifest));
}

bool is_saved(const Manifest& manifest, const Store& store) { return store.get(kKey) == text_of(manifest); }

}  // namespace widen::upkeep
