#pragma once

#include <string_view>
#include <vector>

#include "operators/sort_keys.h"
#include "state/row_id.h"

namespace widen {

/// For each group, which of its members has the least key. Of equal keys, the higher member counts as less.
/// Groups and members are dense ids, and a member is in one group at most. It lives in memory only.
///
/// These are pairing heaps. Adding takes one comparison, where a search tree would take a cache miss for each
/// level, and the work of ordering is only done once a group loses its least member.
class Heaps {
 public:
  /// kNoId for an empty group.
  RowId least(RowId group) const {
    return group < roots_.size() && roots_[group] != kNone ? roots_[group] : kNoId;
  }
  bool contains(RowId member) const { return member < nodes_.size() && nodes_[member].before != kNone; }
  std::string_view key(RowId member) const { return nodes_[member].key.view(); }

  void insert(RowId group, RowId member, std::string_view key);
  void erase(RowId group, RowId member);
  /// For a loop of insert() that has come to `groups[row]`.
  void prefetch(IdsView groups, size_t row) const;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Node {
    SortKey key;
    uint32_t first_child = kNone;
    uint32_t next_sibling = kNone;
    /// The sibling before, or else the parent. A root has itself, and what is in no group has kNone.
    uint32_t before = kNone;
  };

  /// Makes one tree of two, either of which may be kNone, and returns its root.
  uint32_t meld(uint32_t a, uint32_t b);
  uint32_t meld_siblings(uint32_t first);
  void set_root(RowId group, uint32_t root);

  Buffer<uint32_t> roots_;
  std::vector<Node> nodes_;
};

}  // namespace widen
