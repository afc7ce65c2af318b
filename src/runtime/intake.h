#pragma once

#include <map>

#include "operators/graph.h"
#include "runtime/dead_letters.h"
#include "runtime/pipeline.h"
#include "runtime/status.h"
#include "runtime/watermarks.h"

namespace widen {

/// The changes of a source's 'bootstrap.table', in the source's own columns.
SourceChanges from_bootstrap(const plan::Source& source, SourceChanges changes);

Arrival arriving_now(int64_t sequence);

/// Puts what the sources read through the graph, releases the rows that become final, and sets aside
/// what is bad or comes too late.
class Intake {
 public:
  /// The name of its counters in the store.
  static constexpr const char* kMarks = "intake";

  Intake(const plan::Plan& plan, Store& store, Graph& graph);

  void apply(const Feed& feed, SourceBatch& batch);
  /// One slice of repairs.
  void repair();
  /// One slice of the rows that are due. Returns whether there were any.
  bool release(bool is_ending);
  /// One slice of the search for facts that the TTL drops, if one is due. Returns whether it was.
  bool expire();
  /// Stops the run, unless the source has dead letters.
  void set_aside(size_t source, const BadRecord& record);

  /// Runs `change`, which changes the graph by other means than a source's batch, as `rows` changes.
  void make_change(size_t rows, const std::function<void(Arrival)>& change);

  /// Gets each entry before it is applied, and may change it.
  std::function<void(size_t source, TableChanges& entry)> before_applying;

  bool has_changed_rows() const { return marks_[0].sequence != first_sequence_; }
  void report(Status& status) const;
  /// Adds this run's counts.
  void report(Report& report) const;

 private:
  /// A target that can only be appended to, and gets its rows once they are final.
  struct Waiting {
    size_t target;
    Hold& hold;
    std::vector<size_t> sources;
  };

  SourceChanges without_expired(size_t source, SourceChanges changes);
  void apply_changes(size_t source, const SourceChanges& changes);
  void apply_step(size_t source, const SourceChanges& changes);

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
  int64_t first_sequence_ = marks_[0].sequence;
  /// Where the search for expired facts is, and when the next one starts.
  size_t expiring_source_ = 0;
  RowId expiring_row_ = 0;
  int64_t next_expiry_ = 0;
  std::vector<Status::Source> read_;
  std::vector<std::pair<std::string, BadRecord>> last_bad_records_;
  std::map<std::string, uint64_t> counts_;
};

}  // namespace widen
