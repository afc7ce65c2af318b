#include "state/page_audit.h"

#include <lmdb.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "data/buffer.h"

namespace widen {
namespace {

// From LMDB's file format. A page starts with its number. The first page of a large value also says how many
// it takes.
constexpr MDB_dbi kFreeList = 0;
constexpr size_t kMetaPages = 2;
constexpr size_t kPageCountOffset = 12;

class Audit {
 public:
  Audit(MDB_txn* reader, size_t page_bytes, size_t pages)
      : reader_(reader), page_bytes_(page_bytes), is_claimed_(pages) {}

  bool run(MDB_dbi database) {
    if (!claim(0, kMetaPages) || !claim_tree(database) || !claim_tree(kFreeList)) return false;
    for (size_t page = 0; map_ != nullptr && page < is_claimed_.size(); ++page) {  // the trees' branches
      if (!is_claimed_[page] && load<size_t>(map_ + page * page_bytes_) != page) return false;
    }
    return true;
  }

 private:
  const char* page_of(const MDB_val& bytes) const {
    return static_cast<const char*>(bytes.mv_data) - reinterpret_cast<uintptr_t>(bytes.mv_data) % page_bytes_;
  }

  bool claim(size_t first, size_t count) {
    if (first >= is_claimed_.size() || count > is_claimed_.size() - first) return false;
    for (size_t page = first; page < first + count; ++page) {
      if (is_claimed_[page]) return false;
      is_claimed_[page] = true;
    }
    return true;
  }

  bool claim_at(const char* page, size_t count) {
    const auto number = load<size_t>(page);
    if (!claim(number, count)) return false;
    if (map_ == nullptr) map_ = page - number * page_bytes_;
    return page == map_ + number * page_bytes_;
  }

  /// The list is a count, and then that many page numbers.
  bool claim_free_pages(const MDB_val& list) {
    const auto* words = static_cast<const char*>(list.mv_data);
    const auto count = load<size_t>(words);
    if (count >= list.mv_size / sizeof(size_t)) return false;
    for (size_t i = 1; i <= count; ++i) {
      if (!claim(load<size_t>(words + i * sizeof(size_t)), 1)) return false;
    }
    return true;
  }

  bool claim_tree(MDB_dbi tree) {
    MDB_cursor* cursor = nullptr;
    if (mdb_cursor_open(reader_, tree, &cursor) != 0) return false;
    const std::unique_ptr<MDB_cursor, void (*)(MDB_cursor*)> closer(cursor, mdb_cursor_close);
    MDB_val key;
    MDB_val value;
    int status = 0;
    for (const char* leaf = nullptr; (status = mdb_cursor_get(cursor, &key, &value, MDB_NEXT)) == 0;
         leaf = page_of(key)) {
      if (page_of(key) != leaf && !claim_at(page_of(key), 1)) return false;
      const char* page = page_of(value);
      if (page != page_of(key) && !claim_at(page, load<uint32_t>(page + kPageCountOffset))) return false;
      if (tree == kFreeList && !claim_free_pages(value)) return false;
    }
    return status == MDB_NOTFOUND;
  }

  MDB_txn* reader_;
  size_t page_bytes_;
  std::vector<bool> is_claimed_;
  const char* map_ = nullptr;
};

}  // namespace

bool pages_add_up(MDB_txn* reader, unsigned database) {
  MDB_envinfo info;
  MDB_stat stat;
  mdb_env_info(mdb_txn_env(reader), &info);
  mdb_env_stat(mdb_txn_env(reader), &stat);
  // A file from a machine with larger pages is not mapped on their boundaries.
  if (static_cast<long>(stat.ms_psize) > sysconf(_SC_PAGESIZE)) return true;
  return Audit(reader, stat.ms_psize, info.me_last_pgno + 1).run(database);
}

}  // namespace widen
