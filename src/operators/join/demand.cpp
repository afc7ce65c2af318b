#include "operators/join/demand.h"

namespace widen {

Demand::Demand(Dimension& dimension, const plan::CachePolicy& policy)
    : dimension_(dimension), policy_(policy) {
  for (RowId key = 0; key < dimension.keys_.size(); ++key) {
    const Dimension::Entry stand_in = dimension.keys_[key].stand_in;
    if (stand_in != Dimension::kNoEntry && !dimension.is_waiting(stand_in)) known_.push_back(key);
  }
}

Batch Demand::take_misses() {
  return dimension_.key_ids_.rows().get(std::exchange(dimension_.missed_keys_, {}));
}

void Demand::answered(const Batch& keys) {
  Selection created;
  const Ids ids = dimension_.key_ids_.intern(keys, created);
  dimension_.keys_.grow_to(dimension_.key_ids_.rows().id_limit(), {});
  for (const RowId id : ids) {
    Dimension::Key& key = dimension_.keys_[id];
    if (key.stand_in != Dimension::kNoEntry) {
      if (!dimension_.is_waiting(key.stand_in)) continue;
      dimension_.entries_.change(key.stand_in).status = Dimension::Status::Answered;
      dimension_.queue(key.stand_in);
      dimension_.maybe_unused_.push_back(key.stand_in);
    }
    key.stand_in = dimension_.create({.key = stored_id(id), .status = Dimension::Status::StandIn});
    known_.push_back(id);
    if (key.timeline.empty() && !policy_.keeps_unused_misses && !is_depended_on(id))
      has_unwanted_misses_ = true;
  }
}

/// A join as of arrival depends on no key: its facts keep the rows that they got.
bool Demand::is_depended_on(RowId id) const {
  if (dimension_.spec_.kind == plan::Join::Kind::AtArrival) return false;
  const Dimension::Key& key = dimension_.keys_[id];
  return dimension_.facts_.count(key.stand_in) > 0 ||
         std::ranges::any_of(dimension_.timelines_[key.timeline], [&](const Dimension::Start& start) {
           return dimension_.facts_.count(start.entry) > 0;
         });
}

bool Demand::is_over_limit() const {
  // Judging use takes a pass over all keys, so the keys in use must have grown by a share as well.
  const bool drops_misses = has_unwanted_misses_ && dimension_.spec_.kind == plan::Join::Kind::AtArrival;
  return drops_misses || known_.size() > depended_on_ + depended_on_ / 8 + policy_.max_unused_keys;
}

void Demand::sort_by_recency(Ids& keys) {
  dimension_.last_uses_.grow_to(dimension_.keys_.size(), 0);
  std::ranges::sort(keys, std::greater(), [&](RowId key) { return dimension_.last_uses_[key]; });
}

Demand::Unused Demand::forget_unused(bool all) {
  Ids unused;
  for (const RowId key : std::exchange(known_, {})) (is_depended_on(key) ? known_ : unused).push_back(key);
  depended_on_ = known_.size();
  has_unwanted_misses_ = false;
  sort_by_recency(unused);

  // Going some way below the limit makes the next pass wait.
  const size_t kept = all ? 0 : policy_.max_unused_keys - policy_.max_unused_keys / 4;
  Ids forgotten;
  Unused result;
  for (const RowId id : unused) {
    Dimension::Key& key = dimension_.keys_[id];
    if (known_.size() < depended_on_ + kept && (policy_.keeps_unused_misses || !key.timeline.empty())) {
      known_.push_back(id);
      continue;
    }
    forgotten.push_back(id);
    for (const Dimension::Start& start : dimension_.timelines_[key.timeline])
      result.rows.push_back(dimension_.entries_[start.entry].source);
    dimension_.entries_.change(key.stand_in).status = Dimension::Status::Replaced;
    dimension_.maybe_unused_.push_back(std::exchange(key.stand_in, Dimension::kNoEntry));
  }
  result.keys = dimension_.key_ids_.rows().get(forgotten);
  dimension_.collect_garbage();
  return result;
}

Batch Demand::known_keys() {
  sort_by_recency(known_);
  return dimension_.key_ids_.rows().get(known_);
}

}  // namespace widen
