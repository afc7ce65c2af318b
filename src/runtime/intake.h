#pragma once

#include <map>

#include "operators/graph.h"
#include "runtime/dead_letters.h"
#include "runtime/pipeline.h"
#include "runtime/watermarks.h"

namespace widen {

/// Puts what the sources read through the graph, releases the rows that become final, and sets aside
/// what is bad or comes too late.
class Intake {
 public:
  Intake(const plan::Plan& plan, Store& store, Graph& graph);

  void apply(const Feed& feed, SourceBatch& batch);
  /// One slice of repairs.
  void repair();
  /// One slice of the rows that are due. Returns whether there were any.
  bool release(bool is_ending);
  /// Stops the run, unless the source has dead letters.
  void set_aside(size_t source, const BadRecord& record);

  uint64_t changes_read() const { return changes_read_; }
  /// Adds this run's counts.
  void report(Report& report) const;

 private:
  /// A target that can only be appended to, and gets its rows once they are final.
  struct Waiting {
    size_t target;
    Hold& hold;
    std::vector<size_t> sources;
  };

  void apply_changes(size_t source, const SourceChanges& changes);
  void apply_step(size_t source, const SourceChanges& changes);
  SourceChanges from_bootstrap(const plan::Source& source, SourceChanges changes) const;
  /// Deals with changes to rows that were sent already. `cause` is the one change that made them, if known.
  void handle_late_rows(std::optional<size_t> source, const Batch* cause);

  const plan::Plan& plan_;
  Graph& graph_;
  Watermarks watermarks_;
  std::vector<Waiting> waiting_;
  std::map<std::filesystem::path, DeadLetters> dead_letters_;
  /// The number of the next change, and the latest watermark that released a row.
  struct Marks {
    int64_t sequence;
    int64_t released_until;
  };
  DurableArray<Marks> marks_;
  uint64_t changes_read_ = 0;
  std::map<std::string, uint64_t> counts_;
};

}  // namespace widen
