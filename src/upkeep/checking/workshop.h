#pragma once

#include <atomic>

#include "runtime/engine.h"
#include "upkeep/checking/row_keys.h"
#include "upkeep/fitting/fit.h"

namespace widen::upkeep {

using Visit = std::function<void(const Batch& rows)>;
/// Visits all rows of something, each time that it is called.
using Listing = std::function<void(const Visit& visit)>;

/// What a job has to work with, on its own thread beside a running engine. The engine, its store, the
/// manifest and what is touched are only for errands.
struct Workshop {
  Engine& engine;
  const Fitted& fitted;
  Store& store;
  MakeConnectors make_connectors;
  /// It leaves most of the time to the pipeline.
  bool is_throttled = false;
  /// Changes keep coming, as they do not for a command that runs by itself.
  bool is_in_run = false;
  /// The sources are not being read, so the targets will not catch up.
  bool is_frozen = false;

  /// Watched while they have an entry.
  std::map<size_t, Touched> touched_sources;
  std::map<size_t, Touched> touched_targets;
  /// In tables, of one or another kind.
  std::atomic<uint64_t> done = 0;
  std::atomic<uint64_t> total = 0;

  const plan::Plan& plan() const { return fitted.pipeline.plan; }
  /// Whether a TTL may have dropped facts of the target, so that its node no longer has all rows.
  bool has_dropped_facts(size_t target) const;
  /// Of the target: all but a hidden key, and those that depend on when a row arrived.
  plan::Columns comparable_columns(size_t target) const;
  /// These throw Cancelled once the engine has ended.
  void on_engine(const std::function<void()>& errand) { engine.errands().run(errand); }
  /// `condition` is tested on the engine's thread.
  void wait_until(const std::function<bool()>& condition);
  /// For between two slices of work. Any thread may call it.
  void pace() const;
  void through_outages(const std::string& name, const std::function<void()>& attempt) const;

  /// Waits until all that the source holds now has been applied.
  void catch_up(size_t source);
  /// Waits until the target has every step that is made by now.
  void deliver(size_t target);
  /// The rows that the running node of a target has.
  Listing rows_of(size_t target);
  /// The source's table once more, as far as the engine has read it. Only for an errand.
  std::function<Rereading()> rereading_of(size_t source) const;
  std::unique_ptr<Store> scratch() const;
};

/// Visits a slice of the rows that a target's node has, from `cursor` on. Returns whether there may be more.
bool next_rows(Graph& graph, const plan::Target& target, RowId& cursor, Batch& rows);

}  // namespace widen::upkeep
