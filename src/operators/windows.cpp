#include "operators/factories.h"

namespace widen {
namespace {

/// A row has `fan_out` places for its windows, and a window always takes the same place, so an update
/// that stays in a window keeps its id there. A row without a time is in one window, of NULLs.
class Windows final : public Operator {
 public:
  Windows(const Setup& setup, const plan::Windows& spec)
      : spec_(spec), fan_out_(spec.fan_out()), is_fetched_(setup.node.fetched), input_(*setup.inputs[0]) {}

  Delta apply(std::span<const Delta* const> inputs) override {
    // Whoever fetches expects to have seen the whole step.
    if (is_fetched_ || fan_out_ == 1) return expand(*inputs[0]);
    waiting_ = *inputs[0];
    done_ = 0;
    return {};
  }

  Backlog backlog() const override { return waiting_.empty() ? Backlog::None : Backlog::Urgent; }

  Delta work_off(size_t rows) override {
    const size_t count = std::max<size_t>(1, 4 * rows / fan_out_);
    const auto share_of = [&](size_t total) {
      return std::min(total, done_ + count) - std::min(total, done_);
    };
    const auto part = [&](const Rows& side) {
      return slice(side, std::min(done_, side.size()), share_of(side.size()));
    };
    const Delta delta{part(waiting_.removed), part(waiting_.added), share_of(waiting_.updates)};
    done_ += count;
    if (done_ >= std::max(waiting_.removed.size(), waiting_.added.size())) waiting_ = {};
    return expand(delta);
  }

  Batch fetch(IdsView ids) override {
    Ids input_ids(ids.size());
    for (size_t row = 0; row < ids.size(); ++row) input_ids[row] = ids[row] / fan_out_;
    Mask exists;
    return with_bounds(input_.fetch(input_ids), ids, exists);
  }

  RowId id_limit() const override { return input_.id_limit() * fan_out_; }

  Rows rows_between(RowId begin, RowId end) override {
    Mask exists;
    Rows rows = expand(input_.rows_between(begin / fan_out_, (end + fan_out_ - 1) / fan_out_), exists);
    for (size_t row = 0; row < rows.size(); ++row)
      exists[row] &= rows.ids[row] >= begin && rows.ids[row] < end;
    return filter({.added = std::move(rows)}, {}, exists).added;
  }

 private:
  Delta expand(const Delta& delta) const {
    Mask keep_removed;
    Mask keep_added;
    Delta expanded{expand(delta.removed, keep_removed), expand(delta.added, keep_added),
                   delta.updates * fan_out_};
    return filter(std::move(expanded), keep_removed, keep_added);
  }

  Rows expand(const Rows& rows, Mask& exists) const {
    if (rows.size() == 0) return {};
    Selection repeated;
    Ids ids;
    for (uint32_t row = 0; row < rows.size(); ++row) {
      for (int64_t place = 0; place < fan_out_; ++place) {
        repeated.push_back(row);
        ids.push_back(rows.ids[row] * fan_out_ + place);
      }
    }
    Batch batch = with_bounds(fan_out_ == 1 ? rows.batch : take(rows.batch, repeated), ids, exists);
    return {std::move(batch), std::move(ids)};
  }

  Batch with_bounds(Batch batch, IdsView ids, Mask& exists) const {
    const Column& times = batch[spec_.time];
    Column starts(Physical::Int64, ids.size());
    Column ends(Physical::Int64, ids.size());
    exists.resize(ids.size());
    for (size_t row = 0; row < ids.size(); ++row) {
      const auto place = fan_out_ == 1 ? 0 : static_cast<int64_t>(ids[row] % fan_out_);
      if (times.is_null(row)) {
        starts.nulls()[row] = ends.nulls()[row] = 1;
        exists[row] = place == 0;
        continue;
      }
      const auto time = times.at<int64_t>(row);
      const auto [start, end] = bounds(time, place);
      starts.values<int64_t>()[row] = start;
      ends.values<int64_t>()[row] = end;
      exists[row] = time < end;
    }
    batch.columns.push_back(share(std::move(starts)));
    batch.columns.push_back(share(std::move(ends)));
    return batch;
  }

  /// The last window for that place that starts at or before `time`.
  std::pair<int64_t, int64_t> bounds(int64_t time, int64_t place) const {
    if (spec_.cumulate) {
      const int64_t start = time - floor_mod(time - spec_.offset, spec_.size);
      return {start, start + (place + 1) * spec_.step};
    }
    const int64_t start = time - floor_mod(time - spec_.offset - place * spec_.step, fan_out_ * spec_.step);
    return {start, start + spec_.size};
  }

  const plan::Windows& spec_;
  int64_t fan_out_;
  bool is_fetched_;
  Operator& input_;
  /// A large fan-out is expanded a slice at a time, to bound memory.
  Delta waiting_;
  size_t done_ = 0;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Windows& windows) {
  return std::make_unique<Windows>(setup, windows);
}

}  // namespace widen
