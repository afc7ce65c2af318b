#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/buffer.h"
#include "data/error.h"

struct MDB_env;
struct MDB_txn;

namespace widen {

/// The best size for large values. With LMDB's header and the checksum it fills 16 pages, and since all
/// take the same, freed space is always of use again.
inline constexpr size_t kChunkBytes = (size_t{64} << 10) - 64;

/// Writes that become durable together, in order.
class Transaction {
 public:
  using Bytes = std::shared_ptr<const Buffer<char>>;

  void put(std::string key, Bytes value);
  void put(std::string key, std::string_view value);
  void erase(std::string key) { writes_.push_back({std::move(key), nullptr}); }

  struct Write {
    std::string key;
    /// Null for an erasure.
    Bytes value;
  };
  const std::vector<Write>& writes() const { return writes_; }

 private:
  std::vector<Write> writes_;
};

/// `prefix`, then `number` in a form that sorts numerically.
std::string numbered_key(std::string_view prefix, uint64_t number);
uint64_t number_of_key(std::string_view key);

class DamagedState : public RunError {
  using RunError::RunError;
};

class Store;

/// Something that adds its changes to every commit of a Store. It must not move.
class Durable {
 public:
  Durable(const Durable&) = delete;
  Durable& operator=(const Durable&) = delete;

  /// All earlier commits are readable by now, and all earlier views of the store are void.
  virtual void save(Transaction& transaction) = 0;

 protected:
  explicit Durable(Store& store);
  virtual ~Durable();

  Store& store() const { return store_; }

 private:
  Store& store_;
};

/// The state folder: checksummed values in LMDB, under a lock. One thread uses it; commits are
/// written behind that thread's back, one at a time.
class Store {
 public:
  enum class Mode {
    Keep,
    /// Nothing is synced, and the files are unlinked at once.
    Throwaway,
    /// The last commit, while a run may be going on. It takes no lock, and cannot commit.
    Read,
  };

  static constexpr int kFormatVersion = 2;
  static constexpr std::array kFiles = {"FORMAT", "data.mdb", "lock.mdb"};

  /// Creates the folder if need be. Throws RunError if it is in use, damaged, or of a newer format.
  Store(std::filesystem::path folder, Mode mode);
  /// Throwaway state, on the disk of `parent`.
  static std::unique_ptr<Store> throwaway(const std::filesystem::path& parent);
  /// What is committed now, for another thread to read. The file cannot grow while it lasts.
  std::unique_ptr<const Store> snapshot() const;
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  const std::filesystem::path& folder() const { return folder_; }
  bool is_throwaway() const { return mode_ == Mode::Throwaway; }

  // Reads see what was committed before the last commit() began. Views last until the next commit(),
  // and may be read 32 bytes past their end. get() and scan() verify checksums.

  std::optional<std::string_view> get(std::string_view key) const;
  void scan(std::string_view prefix,
            const std::function<void(std::string_view key, std::string_view value)>& visit) const;
  /// For a value that this process has scanned or written.
  std::string_view get_trusted(std::string_view key) const;

  /// Waits for the commit before, then starts to write `transaction` with the changes of every
  /// Durable. `on_durable` runs on the writing thread.
  void commit(Transaction transaction, std::function<void()> on_durable = {});
  /// Commits, and waits until reads see it.
  void flush(Transaction transaction = {});
  /// Commits if much waits for that, so that long work needs bounded memory.
  void commit_if_large();
  /// Adds every value whose key starts with `prefix` to `other`, after verifying it, and flushes that.
  void copy_to(Store& other, std::string_view prefix) const;
  /// The keys that start with `prefix`, in order. Nothing is verified.
  void scan_keys(std::string_view prefix, const std::function<void(std::string_view key)>& visit) const;

  /// If set, each commit goes here first, on the writing thread. It may add writes.
  std::function<void(Transaction& transaction)> mirror;

  /// Whether a commit is still being written. Throws if it has failed.
  bool is_committing();
  void wait();

  /// A rough count of the bytes that wait for the next commit.
  size_t unsaved_bytes() const { return unsaved_bytes_; }
  bool has_much_unsaved() const { return unsaved_bytes_ >= size_t{32} << 20; }
  void add_unsaved_bytes(size_t bytes) { unsaved_bytes_ += bytes; }

  [[noreturn]] void throw_damaged(std::string_view key) const;

 private:
  friend class Durable;

  struct Lock {
    int descriptor = -1;
    ~Lock();
  };

  Store(const Store& original, MDB_txn* reader);

  void lock();
  bool is_marked();
  void mark() const;
  void write_format() const;
  void visit_all(std::string_view prefix,
                 const std::function<void(std::string_view key, std::string_view stored)>& visit) const;
  void open_pages();
  void check_pages() const;
  std::string damage_message(std::string_view key) const;
  void make_room(const Transaction& transaction);
  void write(const Transaction& transaction);
  std::optional<std::string_view> find(std::string_view key) const;
  std::string_view verified(std::string_view key, std::string_view stored) const;
  void check(int status) const;

  std::filesystem::path folder_;
  Mode mode_;
  /// Earlier formats are read as they are, and the first commit makes them this one.
  bool is_earlier_format_ = false;
  Lock lock_;
  std::shared_ptr<MDB_env> environment_;
  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> reader_;
  unsigned database_ = 0;
  std::vector<Durable*> members_;
  size_t unsaved_bytes_ = 0;
  std::future<void> writing_;
};

}  // namespace widen
