#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace widen::plan {

using expr::ExprPtr;

struct Attribute {
  std::string name;
  /// Its table's alias or dotted name.
  std::vector<std::string> qualifier;
  ExprPtr value;
  /// The second copy of a USING column, which only its qualified name finds.
  bool is_shadowed = false;
};

struct KeyPart {
  /// For messages.
  std::string name;
  /// Expressions, any of which gives this part. None is left once a SELECT has dropped them all.
  std::vector<ExprPtr> forms;

  /// Whether different values of the part give different values of `value`.
  bool is_kept_by(const ExprPtr& value) const;
};

/// A ROW_NUMBER() column. Only first rows are computed, so a filter on 1 must follow.
struct Rank {
  ExprPtr value;
  Place place;
};

/// What a query or a part of one gives. All its expressions are over the columns of `node`.
struct Relation {
  NodeId node = 0;
  std::vector<Attribute> attributes;
  /// Nothing for a log. No parts if there is a single row.
  std::optional<std::vector<KeyPart>> key;

  // What users cannot select. Each is null if the relation lacks it.

  /// Rises with the source's order.
  ExprPtr sequence;
  /// When the row reached widen: the processing time.
  ExprPtr arrival;
  /// The time that the watermark speaks of.
  ExprPtr event_time;
  /// Set if the rows are versions, which `key` and this time tell apart.
  ExprPtr version_time;
  ExprPtr is_deleted;
  ExprPtr window_start;
  ExprPtr window_end;
  ExprPtr window_time;

  /// If the rows are fetched on demand: for each part of the key, what it was asked for as.
  std::vector<ExprPtr> asked_key;

  std::optional<Windows> windows;
  std::vector<Rank> ranks;
  /// Row ids rise with `sequence`, and can stand in for it.
  bool ids_follow_sequence = false;
  /// A row is final once the watermark has passed `event_time`.
  bool settles = false;
  /// Its rows may be written again with no change to their own source row.
  bool is_repaired = false;
  /// Where it uses the current time, if it does.
  std::optional<Place> reads_clock;
  /// 'versions.before-first' = 'first'.
  bool first_version_extends = false;
};

bool same(const ExprPtr& a, const ExprPtr& b);

std::vector<ExprPtr> values_of(const Relation& relation);

/// Throws unless every ROW_NUMBER() has met its filter.
void require_filtered_ranks(const Relation& relation);

/// Throws the refusal of a function of the current time in a query that repairs rows.
[[noreturn]] void refuse_clock(const Place& place);

/// For each part of the key, the first attribute that keeps it. Nothing if a part has none.
std::optional<Columns> key_attributes(const Relation& relation);

/// Whether no two rows of the relation agree in all of `values`.
bool is_key_of(const std::vector<ExprPtr>& values, const Relation& relation);

/// The columns of the relation's node that hold its key, to name a row in messages.
Columns row_label(const Relation& relation);

}  // namespace widen::plan
