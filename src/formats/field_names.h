#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/change_builder.h"
#include "formats/json_parser.h"
#include "plan/table.h"

namespace widen {

inline constexpr size_t kNoField = SIZE_MAX;

/// For each column of a table, the name of its field in a record, or "" if records do not carry it.
using FieldList = std::vector<std::string>;

/// The columns that are not metadata, under their own names.
FieldList physical_fields(const ExternalTable& table);

/// Pairs of an old and a new name.
using Renames = std::vector<std::pair<std::string, std::string>>;

/// From 'schema.renamed'. Throws UsageError.
Renames read_renames(const Options& options);

/// Finds columns among the field names of a record. A column takes the field of its own name, else one
/// that 'schema.renamed' links to it, else the only one that differs just in case or surrounding spaces.
class FieldNames {
 public:
  /// Throws UsageError if 'schema.renamed' is wrong.
  FieldNames(const FieldList& fields, const Options& options);

  /// Throws UsageError for a rename that touches none of the fields.
  void check_renames(const Options& options) const;

  /// For each column, its place in `names`, or kNoField. Throws Malformed if two fit equally well.
  std::vector<size_t> match(std::span<const std::string_view> names) const;

 private:
  void add_renames(const Options& options);

  FieldList fields_;
  absl::flat_hash_map<std::string, size_t> exact_;
  absl::flat_hash_map<std::string, size_t> renamed_;
  /// By folded name. kNoField where several columns fold alike.
  absl::flat_hash_map<std::string, size_t> loose_;
  Renames stray_renames_;
};

/// Picks a table's cells from JSON objects. Records mostly repeat the field names of those before them, so
/// names are matched once for each such shape.
class JsonRowReader {
 public:
  JsonRowReader(const FieldList& fields, const Options& options);

  /// The result lasts until the next call. Throws Malformed unless `object` is one.
  const Cells& read(const JsonNode& object);

  const FieldNames& names() const { return names_; }

 private:
  struct Shape {
    std::vector<std::string> keys;
    /// For each key. Fields of no column go to a spare cell after the last.
    std::vector<size_t> columns;
  };

  void find_cells(const JsonNode& object);
  bool read_as(const Shape& shape, const JsonNode& object);
  Shape shape_of(const JsonNode& object) const;

  FieldNames names_;
  /// The one that was used last comes first.
  std::vector<Shape> shapes_;
  Cells cells_;
  /// JsonNode::shape of the object that `cells_` point into.
  uint64_t last_shape_ = 0;
};

}  // namespace widen
