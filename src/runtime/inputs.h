#pragma once

#include <memory>
#include <vector>

#include "runtime/intake.h"
#include "runtime/reader.h"

namespace widen {

/// A feed, and how far it has come.
struct Input {
  using Clock = std::chrono::steady_clock;

  const Feed& feed;
  /// Feeds of a higher rank catch up first.
  int rank = INT32_MAX;
  /// It reads a log anew, for targets that are being filled, and no other feed waits for it.
  bool is_background = false;
  std::unique_ptr<Reader> reader;
  /// Just after the last batch that was applied.
  std::string position;
  bool has_moved = false;
  Progress progress;
  /// All that the source held then has been applied.
  Clock::time_point as_of = Clock::now();
  bool is_caught_up = false;
  bool is_done = false;
};

/// The feeds of a run, read in an order that spares a first load all repair.
class Inputs {
 public:
  /// Why a feed cannot go on as it is.
  struct Halt {
    const Feed& feed;
    /// Where its tables change. Empty after a failure.
    std::string reshaped_position;
    std::exception_ptr failure;
  };

  Inputs(const plan::Plan& plan, Intake& intake) : plan_(plan), intake_(intake) {}
  ~Inputs();

  /// Starts to read, after the stored position.
  void add(const Feed& feed, const Store& store, bool is_background, Doorbell& doorbell);
  /// Applies a batch of each feed that has one, but of no background feed whose rank is below `held_rank`.
  /// If it `ends`, a feed that catches up is done. Returns whether there was any.
  bool read(bool ends, int held_rank);
  /// Adds the positions to a commit, and returns what to call once that is durable.
  std::function<void()> save(Transaction& transaction);

  const std::optional<Halt>& halt() const { return halt_; }
  void rethrow_failure() const {
    if (halt_ && halt_->failure) std::rethrow_exception(halt_->failure);
  }
  /// Since the last call.
  bool take_has_rows() { return std::exchange(has_rows_, false); }
  bool have_moved() const { return std::ranges::any_of(inputs_, &Input::has_moved); }
  bool are_done() const { return std::ranges::all_of(inputs_, &Input::is_done); }
  /// Those that read a table of a rank above this.
  bool are_caught_up(int above_rank = -1) const;
  /// Null if the source has no feed.
  const Input* of(size_t source) const;
  void report(Status& status) const;

 private:
  bool read(Input& input, bool ends);

  const plan::Plan& plan_;
  Intake& intake_;
  std::vector<Input> inputs_;
  std::optional<Halt> halt_;
  bool has_rows_ = false;
};

}  // namespace widen
