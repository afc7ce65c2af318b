#include "runtime/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "data/log.h"

namespace widen {
namespace {

using std::chrono::milliseconds;

/// The least time between commits, which is also what keeps a target's writes few and large.
constexpr milliseconds kCommitGap(100);
/// The same when only positions and confirmations have moved.
constexpr milliseconds kQuietCommitGap(1000);
constexpr size_t kMaxUnsavedBytes = size_t{48} << 20;
constexpr milliseconds kObserveGap(200);
/// How long a stopped run waits for a target.
constexpr std::chrono::seconds kGraceForTargets(30);

// Keys in the store.
const std::string kStateId = "state-id";
const std::string kNextVersion = "next-version";

/// Gives the state an identity if it is new.
Writer identify(Store& store) {
  Writer writer{.state_id = std::string(store.get(kStateId).value_or("")),
                .throwaway = store.is_throwaway(),
                .next_version = std::stoull(std::string(store.get(kNextVersion).value_or("2")))};
  if (writer.state_id.empty()) {
    writer.state_id = new_state_id();
    Transaction transaction;
    transaction.put(kStateId, writer.state_id);
    store.flush(std::move(transaction));  // a target is about to record it
  }
  return writer;
}

}  // namespace

std::string new_state_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

Engine::Engine(const Pipeline& pipeline, const std::vector<plan::NodeId>& gated, Store& store,
               Supervisor& supervisor)
    : pipeline_(pipeline),
      store_(store),
      supervisor_(supervisor),
      errands_(doorbell_),
      writer_(identify(store)),
      gated_(gated),
      graph_(
          pipeline.plan, store, kSliceRows,
          [this](size_t target, const Delta& delta) {
            TargetChanges step = outboxes_[target]->step_of(delta);
            if (supervisor_.on_step(target, step)) send(target, std::move(step));
          },
          gated),
      intake_(pipeline.plan, store, graph_),
      inputs_(pipeline.plan, intake_) {
  intake_.before_applying = [this](size_t source, TableChanges& entry) {
    supervisor_.on_changes(source, entry);
  };
  std::ranges::stable_sort(gated_, std::greater(), [this](plan::NodeId gate) {
    return pipeline_.plan.sources[source_behind(gate)].rank;
  });
  for (size_t i = 0; i < pipeline.targets.size(); ++i) {
    const plan::Target& target = pipeline.plan.targets[i];
    outboxes_.push_back(std::make_unique<Outbox>(store, target.outbox, target.table, *pipeline.targets[i],
                                                 writer_, doorbell_));
  }
}

Engine::~Engine() {
  // The commit in flight calls into the readers and the outboxes.
  try {
    store_.wait();
  } catch (const std::exception& error) {
    log::write(log::Level::Error, error.what());
  }
}

bool Engine::open(size_t target, bool takes_over) {
  const auto highest = outboxes_[target]->start([this] { return supervisor_.is_stopped(); }, takes_over);
  if (highest && takes_over) writer_.next_version = std::max(writer_.next_version, (*highest | 1) + 1);
  return highest.has_value();
}

bool Engine::run(bool reads_feeds) {
  for (const auto& [source, fetcher] : pipeline_.fetchers) {
    lookups_.push_back(
        std::make_unique<Lookup>(pipeline_.plan, source, *fetcher, graph_, intake_, doorbell_));
    lookups_.back()->work(
        supervisor_.is_filling(source));  // forgets what is stale before any fact can meet it
  }
  for (const Feed& feed : pipeline_.feeds) {
    if (reads_feeds)
      inputs_.add(feed, store_, !feed.tables.empty() && supervisor_.is_filling(feed.tables[0]), doorbell_);
  }
  bool is_complete = false;
  while (!is_complete && !inputs_.halt() && !supervisor_.interrupts()) {
    for (const auto& outbox : outboxes_) outbox->check();
    const bool has_room = std::ranges::none_of(outboxes_, &Outbox::is_full);
    const bool has_worked = has_room && take_turn();
    const bool has_served = errands_.serve();
    is_complete = has_room && !has_worked && has_read_all() && is_settled() && !supervisor_.is_busy();
    if (is_complete) break;
    const Clock::duration until_commit = commit_if_due(has_worked || !is_settled());
    observe_if_due();
    if (!has_worked && !has_served) doorbell_.wait(until_commit);
  }
  errands_.close();
  commit();
  deliver_rest();
  return is_complete;
}

/// A little of everything, so that neither fresh changes nor repairs can starve the other.
bool Engine::take_turn() {
  const std::optional<plan::NodeId> gate = next_gate();
  const int gate_rank = gate ? pipeline_.plan.sources[source_behind(*gate)].rank : -1;
  const bool has_read = inputs_.read(supervisor_.ends_when_caught_up() && !supervisor_.is_busy(), gate_rank);
  bool has_worked = false;
  auto fetcher = pipeline_.fetchers.begin();
  for (const auto& lookup : lookups_)
    has_worked = lookup->work(supervisor_.is_filling(fetcher++->first)) || has_worked;
  if (graph_.has_repairs() && (has_read || !is_congested())) {
    intake_.repair();
    has_worked = true;
  }
  if (gate && !is_congested() && inputs_.are_caught_up(gate_rank) &&
      supervisor_.can_fill_from(source_behind(*gate))) {
    graph_.fill(*gate);
    has_worked = true;
  }
  if (is_settled()) has_worked = intake_.release(has_read_all()) || has_worked;
  // A fact is dropped only once it has all changes and repairs that were waiting for it.
  if (is_settled() && inputs_.are_caught_up() && !supervisor_.is_busy())
    has_worked = intake_.expire() || has_worked;
  has_unsaved_rows_ = inputs_.take_has_rows() || has_unsaved_rows_ || has_worked;
  return has_read || has_worked;
}

std::optional<plan::NodeId> Engine::next_gate() const {
  const auto open =
      std::ranges::find_if(gated_, [this](plan::NodeId gate) { return !graph_.is_filled(gate); });
  return open == gated_.end() ? std::nullopt : std::optional(*open);
}

size_t Engine::source_behind(plan::NodeId gate) const {
  const plan::Node& node = pipeline_.plan.nodes[gate];
  return plan::source_of(node.inputs.empty() ? node : pipeline_.plan.nodes[node.inputs[0]]).value();
}

Progress Engine::fill_progress() const {
  Progress progress;
  for (const plan::NodeId gate : gated_) {
    const auto [done, total] = graph_.fill_progress(gate);
    progress = {progress.done + done, progress.total + total};
  }
  return progress;
}

bool Engine::is_settled() const {
  return !graph_.has_repairs() && !next_gate() && std::ranges::none_of(lookups_, &Lookup::has_misses);
}

bool Engine::is_congested() const {
  return std::ranges::any_of(outboxes_,
                             [](const auto& outbox) { return outbox->is_started() && outbox->is_busy(); });
}

bool Engine::has_read_all() const {
  return inputs_.are_done() &&
         std::ranges::all_of(lookups_, [](const auto& lookup) { return lookup->has_refreshed(); });
}

void Engine::make_change(size_t rows, const std::function<void(Arrival)>& change) {
  intake_.make_change(rows, change);
  has_unsaved_rows_ = true;
}

void Engine::send(size_t target, TargetChanges step) {
  step.version = std::exchange(writer_.next_version, writer_.next_version + 2);
  outboxes_[target]->add(std::move(step));
  has_unsaved_rows_ = true;
}

/// Returns how long the engine may sleep.
Engine::Clock::duration Engine::commit_if_due(bool is_busy) {
  const bool has_news = std::ranges::any_of(outboxes_, &Outbox::has_news) || inputs_.have_moved();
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

void Engine::commit() {
  Transaction transaction;
  transaction.put(kNextVersion, std::to_string(writer_.next_version));
  std::function<void()> tell_sources = inputs_.save(transaction);
  settle_commit();
  last_commit_ = Clock::now();
  store_.commit(std::move(transaction),
                [this, tell_sources = std::move(tell_sources), next_version = writer_.next_version,
                 start = last_commit_, has_rows = std::exchange(has_unsaved_rows_, false)] {
                  if (has_rows) commit_time_ = Clock::now() - start;
                  tell_sources();
                  for (const auto& outbox : outboxes_) outbox->committed(next_version);
                  doorbell_.ring();
                });
}

void Engine::flush() {
  commit();
  commit();
  settle_commit();
}

void Engine::settle_commit() {
  store_.wait();
  if (const auto took = std::exchange(commit_time_, {}))
    ++status_.commit_times[*took / std::chrono::microseconds(100)];
}

void Engine::deliver_rest() {
  settle_commit();
  Clock::time_point deadline = Clock::now() + kGraceForTargets;
  for (const auto& outbox : outboxes_) {
    for (; outbox->is_started() && !outbox->is_empty(); doorbell_.wait(kCommitGap)) {
      outbox->check();
      observe_if_due();
      if (!supervisor_.is_stopped()) deadline = Clock::now() + kGraceForTargets;
      if (Clock::now() < deadline) continue;
      throw RunError(
          "stopped before every target had confirmed its rows.\n  The next run with the same state "
          "delivers them.");
    }
  }
  if (std::ranges::any_of(outboxes_, &Outbox::has_news)) commit();
  settle_commit();
}

void Engine::rewrite(size_t target) {
  outboxes_[target]->rewrite([&] { return graph_.hold_of(target)->all_rows(kSliceRows); },
                             [this] { return supervisor_.is_stopped(); });
}

void Engine::observe_if_due() {
  if (Clock::now() >= last_observed_ + kObserveGap) observe();
}

const Status& Engine::observe() {
  last_observed_ = Clock::now();
  intake_.report(status_);
  inputs_.report(status_);
  status_.targets.clear();
  status_.rows_written = 0;
  for (const auto& outbox : outboxes_)
    status_.rows_written += status_.targets.emplace_back(outbox->status()).rows_written;
  if (!caught_up_at_ && inputs_.are_caught_up() && is_settled()) caught_up_at_ = writer_.next_version;
  status_.is_caught_up = caught_up_at_ && std::ranges::all_of(outboxes_, [&](const auto& outbox) {
                           return !outbox->is_started() || outbox->has_delivered(*caught_up_at_);
                         });
  supervisor_.observe(status_, [this] {
    Report all = graph_.report();
    intake_.report(all);
    for (const auto& lookup : lookups_) lookup->report(all);
    return all;
  });
  return status_;
}

}  // namespace widen
