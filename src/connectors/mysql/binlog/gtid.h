#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "connectors/mysql/binlog/event.h"

namespace widen::mysql {

/// The name of one transaction, which is the same on every server that has it.
struct Gtid {
  /// In MySQL, the 16 bytes of a server's UUID and then the tag, if any. In MariaDB, the domain's number.
  /// Empty if the server gives its transactions no names.
  std::string origin;
  uint64_t number = 0;
  /// Only in MariaDB.
  uint32_t server_id = 0;
};

/// What the first event of a transaction says.
struct TransactionStart {
  Gtid gtid;
  /// Microseconds since the epoch, on the server where it first ran.
  int64_t commit_time = 0;
  /// It goes on until a commit, though no BEGIN follows.
  bool begins = false;
  /// It is the first half of an XA transaction, though no XA START follows.
  bool xa = false;

  /// Reads any kind of GTID event.
  void read(const Event& event);
};

/// The transactions up to some point of a server's history.
class GtidSet {
 public:
  /// MySQL's "uuid:1-5:7:tag:1-2,uuid:1-9", or MariaDB's "0-1-5,1-2-7".
  explicit GtidSet(std::string_view text = "");

  void add(const Gtid& gtid);
  std::string text() const;

  bool shares_an_origin_with(const GtidSet& other) const;

  // These look at MySQL's GTIDs only.

  bool contains(const GtidSet& other) const;
  /// As COM_BINLOG_DUMP_GTID takes it.
  std::string encoded() const;

 private:
  /// The last number of each run, by its first.
  using Runs = std::map<uint64_t, uint64_t>;

  std::map<std::string, Runs> runs_;
  /// MariaDB keeps only the last transaction of each domain.
  std::map<std::string, Gtid> last_;
};

}  // namespace widen::mysql
