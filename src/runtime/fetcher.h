#pragma once

#include <vector>

#include "runtime/source.h"

namespace widen {

/// What a server has for some keys. A key that it lacks has no row here.
struct Fetched {
  /// With the table's needed columns. A version's time is its commit time, and a delete has nothing but
  /// NULLs. Rows of a table without versions are upserts with kNoCommitTime.
  SourceChanges changes;
  /// For each row, which of the keys it answers. The server may spell the key otherwise.
  Selection key_rows;
  /// Rows that could not be read, and are left out. The runtime stops, or sets them aside.
  std::vector<BadRecord> bad_records;
};

/// Reads a dimension by key. It has a thread of its own. If a method throws Unavailable, the runtime
/// waits, calls open() again, and asks again: a timeout must never be answered as a miss.
class Fetcher {
 public:
  virtual ~Fetcher() = default;

  /// Tests the connection and the table for `widen check`.
  virtual void check() = 0;
  virtual void open() = 0;

  /// `keys` has the key's columns, and a few thousand distinct rows at most, without NULLs. It takes a
  /// few round trips, however many keys there are. Unless all versions were asked for, a key gets one
  /// row at most: its latest version, which may be a delete.
  virtual Fetched fetch(const Batch& keys) = 0;
};

}  // namespace widen
