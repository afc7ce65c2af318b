#include "operators/factories.h"

namespace widen {
namespace {

/// The ids of the branches are interleaved, which keeps them apart and dense.
class Union final : public Operator {
 public:
  explicit Union(const Setup& setup) : branches_(setup.inputs) {}

  Delta apply(std::span<const Delta* const> inputs) override {
    std::vector<Delta> parts;
    for (size_t branch = 0; branch < inputs.size(); ++branch) {
      Delta& part = parts.emplace_back(*inputs[branch]);
      for (Ids* ids : {&part.removed.ids, &part.added.ids}) {
        for (RowId& id : *ids) id = id * branches_.size() + branch;
      }
    }
    return merge(parts);
  }

  Batch fetch(IdsView ids) override {
    std::vector<Batch> parts;
    Selection places(ids.size());
    uint32_t fetched = 0;
    for (size_t branch = 0; branch < branches_.size(); ++branch) {
      Ids own;
      for (size_t row = 0; row < ids.size(); ++row) {
        if (ids[row] % branches_.size() != branch) continue;
        own.push_back(ids[row] / branches_.size());
        places[row] = fetched++;
      }
      if (!own.empty()) parts.push_back(branches_[branch]->fetch(own));
    }
    return take(concat(parts), places);
  }

  RowId id_limit() const override {
    RowId limit = 0;
    for (const Operator* branch : branches_) limit = std::max(limit, branch->id_limit() * branches_.size());
    return limit;
  }

  Rows rows_between(RowId begin, RowId end) override {
    const size_t count = branches_.size();
    std::vector<Rows> parts;
    for (size_t branch = 0; branch < count; ++branch) {
      const auto first_from = [&](RowId id) { return (id + count - 1 - branch) / count; };
      Rows& part = parts.emplace_back(branches_[branch]->rows_between(first_from(begin), first_from(end)));
      for (RowId& id : part.ids) id = id * count + branch;
    }
    return concat(parts);
  }

 private:
  std::vector<Operator*> branches_;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Union& /*branches*/) {
  return std::make_unique<Union>(setup);
}

}  // namespace widen
