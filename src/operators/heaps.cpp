#include "operators/heaps.h"

namespace widen {

void Heaps::insert(RowId group, RowId member, std::string_view key) {
  const uint32_t node = stored_id(member);
  if (node >= nodes_.size()) nodes_.resize(size_t{node} + 1);
  roots_.grow_to(group + 1, kNone);
  nodes_[node].key = SortKey(key);
  set_root(group, meld(roots_[group], node));
}

void Heaps::erase(RowId group, RowId member) {
  Node& node = nodes_[member];
  uint32_t rest = kNone;
  if (roots_[group] != member) {
    rest = roots_[group];
    Node& before = nodes_[node.before];
    (before.first_child == member ? before.first_child : before.next_sibling) = node.next_sibling;
    if (node.next_sibling != kNone) nodes_[node.next_sibling].before = node.before;
  }
  set_root(group, meld(rest, meld_siblings(std::exchange(node.first_child, kNone))));
  node.before = kNone;
}

void Heaps::prefetch(IdsView groups, size_t row) const {
  if (row + kPrefetchDistance >= groups.size()) return;
  if (const RowId far = least(groups[row + kPrefetchDistance]); far != kNoId) prefetch_whole(nodes_[far]);
  const RowId near = least(groups[row + kPrefetchDistance / 2]);
  if (near != kNoId && nodes_[near].first_child != kNone)
    __builtin_prefetch(&nodes_[nodes_[near].first_child].before);
}

uint32_t Heaps::meld(uint32_t a, uint32_t b) {
  if (a == kNone || b == kNone) return std::min(a, b);
  const int order = key(a).compare(key(b));
  if (order > 0 || (order == 0 && a < b)) std::swap(a, b);
  const uint32_t sibling = std::exchange(nodes_[a].first_child, b);
  nodes_[b].before = a;
  nodes_[b].next_sibling = sibling;
  if (sibling != kNone) nodes_[sibling].before = b;
  return a;
}

/// First in pairs, then from the last pair to the first, which is what keeps the trees shallow.
uint32_t Heaps::meld_siblings(uint32_t first) {
  uint32_t last_pair = kNone;
  while (first != kNone) {
    const uint32_t second = nodes_[first].next_sibling;
    const uint32_t rest = second != kNone ? nodes_[second].next_sibling : kNone;
    const uint32_t pair = meld(first, second);
    nodes_[pair].next_sibling = std::exchange(last_pair, pair);
    first = rest;
  }
  uint32_t root = kNone;
  while (last_pair != kNone) {
    const uint32_t pair = std::exchange(last_pair, nodes_[last_pair].next_sibling);
    root = meld(root, pair);
  }
  return root;
}

void Heaps::set_root(RowId group, uint32_t root) {
  roots_[group] = root;
  if (root != kNone) nodes_[root].before = root;
}

}  // namespace widen
