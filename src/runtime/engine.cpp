#include "runtime/engine.h"

#include <fmt/core.h>

#include <random>

#include "data/log.h"
#include "runtime/intake.h"
#include "runtime/lookup.h"
#include "runtime/outbox.h"
#include "runtime/reader.h"

namespace widen {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr size_t kSliceRows = 16'384;
/// The least time between commits, which is also what keeps a target's writes few and large.
constexpr milliseconds kCommitGap(100);
/// The same when only positions and confirmations have moved.
constexpr milliseconds kQuietCommitGap(1000);
constexpr size_t kMaxUnsavedBytes = size_t{128} << 20;
constexpr milliseconds kObserveGap(200);
/// How long a stopped run waits for a target.
constexpr std::chrono::seconds kGraceForTargets(30);

// Keys in the store.
const std::string kStateId = "state-id";
const std::string kFingerprint = "plan";
const std::string kNextVersion = "next-version";

/// A feed, and how far it has come.
struct Input {
  const Feed& feed;
  std::string position_key;
  /// Feeds of a higher rank catch up first.
  int rank;
  std::unique_ptr<Reader> reader;
  std::string unsaved_position;
  Progress progress;
  bool is_caught_up = false;
  bool is_done = false;
};

class Engine {
 public:
  Engine(const Pipeline& pipeline, Store& store, const RunControl& control)
      : pipeline_(pipeline),
        store_(store),
        control_(control),
        writer_(identify(pipeline.plan, store)),
        graph_(pipeline.plan, store, kSliceRows,
               [this](size_t target, const Delta& delta) { send(target, delta); }),
        intake_(pipeline.plan, store, graph_) {
    for (size_t i = 0; i < pipeline.targets.size(); ++i) {
      outboxes_.push_back(std::make_unique<Outbox>(store, i, pipeline.plan.targets[i].table,
                                                   *pipeline.targets[i], writer_, doorbell_));
    }
  }

  ~Engine() {
    // The commit in flight calls into the readers and the outboxes.
    try {
      store_.wait();
    } catch (const std::exception& error) {
      log::write(log::Level::Error, error.what());
    }
    for (Input& input : inputs_) {
      if (input.reader) input.reader->stop();
    }
  }

  void run() {
    for (const auto& outbox : outboxes_) {
      if (!outbox->start(control_.is_stopped)) return;
    }
    for (const auto& [source, fetcher] : pipeline_.fetchers) {
      lookups_.push_back(
          std::make_unique<Lookup>(pipeline_.plan, source, *fetcher, graph_, intake_, doorbell_));
      lookups_.back()->work();  // forgets what is stale before any fact can meet it
    }
    for (const Feed& feed : pipeline_.feeds) add_input(feed);
    const bool is_complete = process();
    commit();
    deliver_rest();
    if (is_complete) rewrite_targets();
    observe(true);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  /// Gives the state an identity if it is new.
  static Writer identify(const plan::Plan& plan, Store& store) {
    check_state_fits(plan, store);
    Writer writer{.state_id = std::string(store.get(kStateId).value_or("")),
                  .throwaway = store.is_throwaway(),
                  .next_version = std::stoull(std::string(store.get(kNextVersion).value_or("2")))};
    if (writer.state_id.empty()) {
      std::random_device random;
      writer.state_id = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
      Transaction transaction;
      transaction.put(kStateId, writer.state_id);
      store.commit(std::move(transaction));
      store.wait();  // a target is about to record it
    }
    return writer;
  }

  void add_input(const Feed& feed) {
    Input input{feed, "position/" + feed.source->name(), INT32_MAX};
    if (feed.is_bootstrap) {
      input.position_key = "bootstrap/" + pipeline_.plan.sources[feed.tables[0]].table.name;
      if (store_.get(input.position_key + "/done")) return;
    } else {
      for (const size_t table : feed.tables)
        input.rank = std::min(input.rank, pipeline_.plan.sources[table].rank);
    }
    input.reader = std::make_unique<Reader>(
        *feed.source, std::string(store_.get(input.position_key).value_or("")), doorbell_);
    inputs_.push_back(std::move(input));
  }

  /// Returns whether it got to the end of the input.
  bool process() {
    while (!control_.is_stopped() && !failure_) {
      for (const auto& outbox : outboxes_) outbox->check();
      const bool has_room = std::ranges::none_of(outboxes_, &Outbox::is_full);
      const bool has_worked = has_room && take_turn();
      if (has_room && !has_worked && has_read_all() && is_settled()) return true;
      const Clock::duration until_commit = commit_if_due(has_worked || !is_settled());
      observe(false);
      if (!has_worked) doorbell_.wait(until_commit);
    }
    return false;
  }

  /// A little of everything, so that neither fresh changes nor repairs can starve the other.
  bool take_turn() {
    bool has_read = false;
    for (Input& input : inputs_) has_read = read(input) || has_read;
    bool has_worked = false;
    for (const auto& lookup : lookups_) has_worked = lookup->work() || has_worked;
    if (graph_.has_repairs() && (has_read || std::ranges::none_of(outboxes_, &Outbox::is_busy))) {
      intake_.repair();
      has_worked = true;
    }
    if (is_settled()) has_worked = intake_.release(has_read_all()) || has_worked;
    has_unsaved_rows_ = has_unsaved_rows_ || has_worked;
    return has_read || has_worked;
  }

  /// The output is that of all that was read.
  bool is_settled() { return !graph_.has_repairs() && std::ranges::none_of(lookups_, &Lookup::has_misses); }
  bool has_read_all() const {
    return std::ranges::all_of(inputs_, &Input::is_done) &&
           std::ranges::all_of(lookups_, &Lookup::has_refreshed);
  }

  bool read(Input& input) {
    if (input.is_done) return false;
    if (const std::exception_ptr failure = input.reader->failure()) failure_ = failure;
    // Dimensions come first, so that a first load needs no repair.
    if (std::ranges::any_of(
            inputs_, [&](const Input& other) { return other.rank > input.rank && !other.is_caught_up; }))
      return false;
    std::optional<SourceBatch> batch = input.reader->take();
    if (!batch) return false;

    intake_.apply(input.feed, *batch);
    has_unsaved_rows_ = has_unsaved_rows_ || !batch->tables.empty() || !batch->bad_records.empty();
    if (!batch->position.empty()) input.unsaved_position = std::move(batch->position);
    if (batch->progress.total > 0) input.progress = batch->progress;
    if (batch->finished || (batch->caught_up && !input.feed.is_bootstrap)) {
      input.is_caught_up = true;
      input.progress.done = input.progress.total;
      input.is_done = batch->finished || control_.until_caught_up;
    }
    if (input.is_done) input.reader->stop();
    if (input.is_done && input.feed.is_bootstrap) transaction_.put(input.position_key + "/done", "");
    return true;
  }

  void send(size_t target, const Delta& delta) {
    outboxes_[target]->add(delta, writer_.next_version);
    writer_.next_version += 2;
  }

  /// Returns how long the engine may sleep.
  Clock::duration commit_if_due(bool is_busy) {
    const bool has_news =
        std::ranges::any_of(outboxes_, &Outbox::has_news) ||
        std::ranges::any_of(inputs_, [](const Input& input) { return !input.unsaved_position.empty(); });
    const bool is_committing = store_.is_committing();
    const Clock::time_point now = Clock::now();
    if (!has_unsaved_rows_) first_unsaved_row_ = now;
    if (!has_unsaved_rows_ && !has_news) return kCommitGap;

    // After a pause, a change is committed as soon as its repairs are done.
    const Clock::time_point due =
        has_unsaved_rows_ ? (is_busy ? std::max(last_commit_, first_unsaved_row_) : last_commit_) + kCommitGap
                          : last_commit_ + kQuietCommitGap;
    if (store_.unsaved_bytes() >= kMaxUnsavedBytes || (now >= due && !is_committing)) commit();
    return std::clamp<Clock::duration>(due - now, milliseconds(1), kCommitGap);
  }

  void commit() {
    transaction_.put(kNextVersion, std::to_string(writer_.next_version));
    std::vector<std::pair<Reader*, std::string>> positions;
    for (Input& input : inputs_) {
      if (input.unsaved_position.empty()) continue;
      transaction_.put(input.position_key, input.unsaved_position);
      positions.emplace_back(input.reader.get(), std::exchange(input.unsaved_position, {}));
    }
    // Until something is stored, the queries may still change.
    if ((has_unsaved_rows_ || !positions.empty()) && !std::exchange(has_saved_fingerprint_, true)) {
      transaction_.put(kFingerprint, plan::fingerprint(pipeline_.plan));
    }
    settle_commit();
    last_commit_ = Clock::now();
    store_.commit(std::exchange(transaction_, {}),
                  [this, positions = std::move(positions), next_version = writer_.next_version,
                   start = last_commit_, has_rows = std::exchange(has_unsaved_rows_, false)] {
                    if (has_rows) commit_time_ = Clock::now() - start;
                    for (const auto& [reader, position] : positions) reader->committed(position);
                    for (const auto& outbox : outboxes_) outbox->committed(next_version);
                    doorbell_.ring();
                  });
  }

  void settle_commit() {
    store_.wait();
    if (const auto took = std::exchange(commit_time_, {}))
      ++status_.commit_times[*took / std::chrono::microseconds(100)];
  }

  void deliver_rest() {
    settle_commit();
    Clock::time_point deadline = Clock::now() + kGraceForTargets;
    for (const auto& outbox : outboxes_) {
      for (; !outbox->is_empty(); doorbell_.wait(kCommitGap)) {
        outbox->check();
        observe(false);
        if (!control_.is_stopped()) deadline = Clock::now() + kGraceForTargets;
        if (Clock::now() < deadline) continue;
        throw RunError(
            "stopped before every target had confirmed its rows.\n  The next run with the same state "
            "delivers them.");
      }
    }
    if (std::ranges::any_of(outboxes_, &Outbox::has_news)) commit();
    settle_commit();
  }

  void rewrite_targets() {
    for (size_t i = 0; i < outboxes_.size(); ++i) {
      if (pipeline_.plan.targets[i].table.rewritten)
        outboxes_[i]->rewrite([&] { return graph_.hold_of(i)->all_rows(kSliceRows); }, control_.is_stopped);
    }
  }

  void observe(bool is_last) {
    if (!is_last && Clock::now() < last_observed_ + kObserveGap) return;
    last_observed_ = Clock::now();
    status_.changes_read = intake_.changes_read();
    status_.rows_written = 0;
    for (const auto& outbox : outboxes_) status_.rows_written += outbox->rows_added();
    status_.progress = {};
    for (const Input& input : inputs_) {
      status_.progress.done += input.progress.done;
      status_.progress.total += input.progress.total;
    }
    if (!caught_up_at_ && std::ranges::all_of(inputs_, &Input::is_caught_up) && is_settled())
      caught_up_at_ = writer_.next_version;
    status_.is_caught_up = caught_up_at_ && std::ranges::all_of(outboxes_, [&](const auto& outbox) {
                             return outbox->has_delivered(*caught_up_at_);
                           });
    const auto report = [this] {
      Report all = graph_.report();
      intake_.report(all);
      for (const auto& lookup : lookups_) lookup->report(all);
      return all;
    };
    control_.observe(pipeline_.plan, status_, report, is_last);
  }

  const Pipeline& pipeline_;
  Store& store_;
  const RunControl& control_;
  Doorbell doorbell_;
  Writer writer_;
  Graph graph_;
  Intake intake_;
  std::vector<std::unique_ptr<Outbox>> outboxes_;
  std::vector<Input> inputs_;
  std::vector<std::unique_ptr<Lookup>> lookups_;
  std::exception_ptr failure_;

  Transaction transaction_;
  bool has_unsaved_rows_ = false;
  bool has_saved_fingerprint_ = false;
  Clock::time_point first_unsaved_row_ = Clock::now();
  Clock::time_point last_commit_;
  /// Written by the commit in flight, and read once that is over.
  std::optional<Clock::duration> commit_time_;

  Status status_;
  /// The first version after all that the sources held at the start.
  std::optional<uint64_t> caught_up_at_;
  Clock::time_point last_observed_ = Clock::now();
};

}  // namespace

void check_state_fits(const plan::Plan& plan, const Store& store) {
  const auto stored = store.get(kFingerprint);
  if (!stored || *stored == plan::fingerprint(plan)) return;
  throw UsageError(
      {},
      fmt::format("the queries or their columns have changed since the state in {} was written",
                  store.folder().string()),
      "Undo the change, or rebuild: run with a new --state folder, into new or dropped targets.\n"
      "Keep the old folder if you need the history of its dimensions, which only it has.");
}

void run_pipeline(const Pipeline& pipeline, Store& store, const RunControl& control) {
  Engine(pipeline, store, control).run();
}

}  // namespace widen
