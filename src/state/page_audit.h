#pragma once

struct MDB_txn;

namespace widen {

/// Whether each page of LMDB's file is either in use or free, and knows its own number. If not, a later
/// commit would overwrite live values, after their checksums were verified. `reader` must see the newest
/// commit.
bool pages_add_up(MDB_txn* reader, unsigned database);

}  // namespace widen
