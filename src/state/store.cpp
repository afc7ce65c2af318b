#include "state/store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <lmdb.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include <bit>
#include <charconv>
#include <fstream>
#include <thread>

#include "data/error.h"
#include "state/crash_guard.h"
#include "state/page_audit.h"

namespace widen {
namespace {

static_assert(std::endian::native == std::endian::little, "the state's format is little-endian");

/// After each value: its checksum, then zeros that make reads past its end safe.
constexpr size_t kTrailerBytes = 32;
constexpr std::string_view kFormatPrefix = "widen state format ";

MDB_val as_val(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }
std::string_view as_view(const MDB_val& value) {
  return {static_cast<const char*>(value.mv_data), value.mv_size};
}

uint64_t checksum(std::string_view key, std::string_view value) {
  return XXH3_64bits(key.data(), key.size()) ^ XXH3_64bits(value.data(), value.size());
}

}  // namespace

void Transaction::put(std::string key, Bytes value) { writes_.push_back({std::move(key), std::move(value)}); }

void Transaction::put(std::string key, std::string_view value) {
  auto bytes = std::make_shared<Buffer<char>>();
  bytes->append(value);
  put(std::move(key), std::move(bytes));
}

std::string numbered_key(std::string_view prefix, uint64_t number) {
  std::string key = std::string(prefix) + std::string(sizeof number, '\0');
  store(&key[prefix.size()], __builtin_bswap64(number));
  return key;
}

uint64_t number_of_key(std::string_view key) {
  return __builtin_bswap64(load<uint64_t>(key.end() - sizeof(uint64_t)));
}

Durable::Durable(Store& store) : store_(store) { store.members_.push_back(this); }

Durable::~Durable() { std::erase(store_.members_, this); }

Store::Lock::~Lock() {
  if (descriptor >= 0) close(descriptor);
}

Store::Store(std::filesystem::path folder, Mode mode)
    : folder_(std::move(folder)), mode_(mode), reader_(nullptr, mdb_txn_abort) {
  if (mode != Mode::Read) lock();
  // A folder is marked once LMDB has made its file, so a marked one without that file has lost it.
  const bool is_new = !is_marked();
  std::error_code missing;
  const bool has_pages = std::filesystem::file_size(folder_ / "data.mdb", missing) > 0 && !missing;
  if (!has_pages && (!is_new || mode == Mode::Read)) throw_damaged("data.mdb");
  const CrashGuard guard(damage_message("data.mdb"));
  open_pages();
  if (is_new) mark();
  check_pages();
  if (is_throwaway()) std::filesystem::remove_all(folder_);
}

void Store::open_pages() {
  MDB_env* environment = nullptr;
  check(mdb_env_create(&environment));
  environment_.reset(environment, mdb_env_close);
  check(mdb_env_set_mapsize(environment, 1 << 20));  // it grows to the file's size, whatever size is recorded
  check(mdb_env_open(environment, folder_.c_str(),
                     MDB_NOTLS | (is_throwaway() ? MDB_NOSYNC : 0) | (mode_ == Mode::Read ? MDB_RDONLY : 0),
                     0600));
  MDB_txn* reader = nullptr;
  int status = 0;
  while ((status = mdb_txn_begin(environment, nullptr, MDB_RDONLY, &reader)) == MDB_MAP_RESIZED) {
    check(mdb_env_set_mapsize(environment, 0));  // a run has just grown the file
  }
  check(status);
  reader_.reset(reader);
  check(mdb_dbi_open(reader, nullptr, 0, &database_));
}

/// A checksum guards a value once it is found. This makes sure that every one will be.
void Store::check_pages() const {
  MDB_stat stat;
  check(mdb_stat(reader_.get(), database_, &stat));
  size_t entries = 0;
  scan("", [&](std::string_view key, std::string_view value) {
    const auto found = find(key);
    if (!found || found->data() != value.data() || ++entries > stat.ms_entries) throw_damaged(key);
  });
  if (entries != stat.ms_entries || (mode_ != Mode::Read && !pages_add_up(reader_.get(), database_)))
    throw_damaged("data.mdb");
}

std::unique_ptr<Store> Store::throwaway(const std::filesystem::path& parent) {
  std::string folder = parent / "widen-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    throw RunError(
        fmt::format("cannot make {}: {}.\n  Set TMPDIR, or give --state.", folder, std::strerror(errno)));
  }
  return std::make_unique<Store>(folder, Mode::Throwaway);
}

Store::Store(const Store& original, MDB_txn* reader)
    : folder_(original.folder_),
      mode_(Mode::Read),
      environment_(original.environment_),
      reader_(reader, mdb_txn_abort),
      database_(original.database_) {}

std::unique_ptr<const Store> Store::snapshot() const {
  MDB_txn* reader = nullptr;
  check(mdb_txn_begin(environment_.get(), nullptr, MDB_RDONLY, &reader));
  return std::unique_ptr<const Store>(new Store(*this, reader));
}

Store::~Store() {
  if (writing_.valid()) writing_.wait();
}

void Store::lock() {
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  check(error.value());
  // A folder that holds other files, or that another user owns, is left as it is. Ours are private anyway.
  if (std::filesystem::is_empty(folder_, error))
    std::filesystem::permissions(folder_, std::filesystem::perms::owner_all, error);
  lock_.descriptor = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  check(lock_.descriptor >= 0 ? 0 : errno);
  // A process that was just killed may hold the lock a moment longer.
  for (int tries = 0; flock(lock_.descriptor, LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (tries == 100) {
      throw RunError(
          fmt::format("the state in {} is locked: another widen is using it.\n"
                      "  Stop that process, or give this one a --state folder of its own.",
                      folder_.string()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

bool Store::is_marked() {
  std::string line;
  std::getline(std::ifstream(folder_ / "FORMAT"), line);
  if (line.empty()) return false;
  const int version = line.starts_with(kFormatPrefix) ? std::atoi(&line[kFormatPrefix.size()]) : 0;
  if (version < 1) throw_damaged("FORMAT");
  if (version > kFormatVersion) {
    throw RunError(fmt::format(
        "the state in {} has format {}, and this widen reads up to format {}.\n  Use a newer widen.",
        folder_.string(), version, kFormatVersion));
  }
  is_earlier_format_ = version < kFormatVersion;
  return true;
}

void Store::mark() const {
  if (mode_ == Mode::Read || mdb_txn_id(reader_.get()) != 0) throw_damaged("FORMAT");
  if (!is_throwaway()) check(mdb_env_sync(environment_.get(), 1));
  write_format();
}

/// The line never gets shorter, so it is overwritten in place, and a crash leaves the old or the new.
void Store::write_format() const {
  const std::string line = fmt::format("{}{}\n", kFormatPrefix, kFormatVersion);
  const int descriptor = open((folder_ / "FORMAT").c_str(),
                              O_WRONLY | O_CREAT | O_CLOEXEC | (is_throwaway() ? 0 : O_SYNC), 0600);
  const int status = descriptor >= 0 && ::write(descriptor, line.data(), line.size()) > 0 ? 0 : errno;
  close(descriptor);
  check(status);
  if (!is_throwaway()) check(fsync(lock_.descriptor) == 0 ? 0 : errno);
}

void Store::check(int status) const {
  if (status == 0) return;
  for (const int damage : {MDB_CORRUPTED, MDB_INVALID, MDB_PAGE_NOTFOUND, MDB_VERSION_MISMATCH,
                           MDB_INCOMPATIBLE, MDB_CURSOR_FULL, MDB_BAD_TXN}) {
    if (status == damage) throw_damaged("data.mdb");
  }
  const char* hint = status == EIO ? ", as when the disk is full" : "";  // LMDB's word for a short write
  throw RunError(fmt::format(
      "cannot use the state in {}: {}{}.\n  What was committed is safe. Mend the cause and run again.",
      folder_.string(), mdb_strerror(status), hint));
}

void Store::throw_damaged(std::string_view key) const { throw DamagedState(damage_message(key)); }

std::string Store::damage_message(std::string_view key) const {
  return fmt::format(
      "the state in {} is damaged, at {}.\n"
      "  Restore a backup, or move the folder aside and run `widen rebuild`, which starts without history.",
      folder_.string(), excerpt(key));
}

std::optional<std::string_view> Store::find(std::string_view key) const {
  MDB_val name = as_val(key);
  MDB_val value;
  const int status = mdb_get(reader_.get(), database_, &name, &value);
  if (status == MDB_NOTFOUND) return std::nullopt;
  check(status);
  return as_view(value);
}

std::string_view Store::verified(std::string_view key, std::string_view stored) const {
  if (stored.size() < kTrailerBytes) throw_damaged(key);
  const std::string_view value = stored.substr(0, stored.size() - kTrailerBytes);
  if (load<uint64_t>(value.end()) != checksum(key, value)) throw_damaged(key);
  return value;
}

std::optional<std::string_view> Store::get(std::string_view key) const {
  const auto stored = find(key);
  return stored ? std::optional(verified(key, *stored)) : std::nullopt;
}

std::string_view Store::get_trusted(std::string_view key) const {
  const auto stored = find(key);
  if (!stored) throw_damaged(key);
  return stored->substr(0, stored->size() - kTrailerBytes);
}

void Store::scan(std::string_view prefix,
                 const std::function<void(std::string_view, std::string_view)>& visit) const {
  visit_all(prefix,
            [&](std::string_view key, std::string_view stored) { visit(key, verified(key, stored)); });
}

void Store::scan_keys(std::string_view prefix, const std::function<void(std::string_view)>& visit) const {
  visit_all(prefix, [&](std::string_view key, std::string_view /*stored*/) { visit(key); });
}

void Store::copy_to(Store& other, std::string_view prefix) const {
  Transaction transaction;
  scan(prefix, [&](std::string_view key, std::string_view value) {
    transaction.put(std::string(key), value);
    other.add_unsaved_bytes(value.size());
    if (other.has_much_unsaved()) other.commit(std::exchange(transaction, {}));
  });
  other.flush(std::move(transaction));
}

void Store::visit_all(std::string_view prefix,
                      const std::function<void(std::string_view, std::string_view)>& visit) const {
  MDB_cursor* cursor = nullptr;
  check(mdb_cursor_open(reader_.get(), database_, &cursor));
  const std::unique_ptr<MDB_cursor, void (*)(MDB_cursor*)> closer(cursor, mdb_cursor_close);
  MDB_val key = as_val(prefix);
  MDB_val value;
  int status = mdb_cursor_get(cursor, &key, &value, prefix.empty() ? MDB_FIRST : MDB_SET_RANGE);
  for (; status == 0 && as_view(key).starts_with(prefix);
       status = mdb_cursor_get(cursor, &key, &value, MDB_NEXT)) {
    visit(as_view(key), as_view(value));
  }
  if (status != MDB_NOTFOUND) check(status);
}

void Store::commit(Transaction transaction, std::function<void()> on_durable) {
  wait();
  if (std::exchange(is_earlier_format_, false)) write_format();
  mdb_txn_reset(reader_.get());
  check(mdb_txn_renew(reader_.get()));
  for (Durable* member : members_) member->save(transaction);
  unsaved_bytes_ = 0;
  make_room(transaction);
  writing_ = std::async(std::launch::async, [this, transaction = std::move(transaction),
                                             on_durable = std::move(on_durable)]() mutable {
    if (mirror) mirror(transaction);
    write(std::exchange(transaction, {}));
    if (on_durable) on_durable();
  });
}

// It takes a second commit to void the views that the members hold.
void Store::flush(Transaction transaction) {
  commit(std::move(transaction));
  commit({});
  wait();
}

void Store::commit_if_large() {
  if (has_much_unsaved()) commit({});
}

bool Store::is_committing() {
  if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) wait();
  return writing_.valid();
}

void Store::wait() {
  if (writing_.valid()) writing_.get();
}

/// The map can only grow while no transaction is open, so it grows ahead of the write.
void Store::make_room(const Transaction& transaction) {
  MDB_envinfo info;
  MDB_stat stat;
  check(mdb_env_info(environment_.get(), &info));
  check(mdb_env_stat(environment_.get(), &stat));
  size_t needed = (info.me_last_pgno + 1024) * stat.ms_psize;
  for (const auto& write : transaction.writes())
    needed += (write.value ? write.value->size() : 0) + size_t{4} * stat.ms_psize;
  if (needed <= info.me_mapsize) return;
  while (environment_.use_count() > 1)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));  // a snapshot
  mdb_txn_reset(reader_.get());
  check(mdb_env_set_mapsize(environment_.get(), std::bit_ceil(2 * needed)));
  check(mdb_txn_renew(reader_.get()));
}

void Store::write(const Transaction& transaction) {
  // A lookup that was killed would otherwise keep old pages from being reused.
  check(mdb_reader_check(environment_.get(), nullptr));
  const CrashGuard guard(damage_message("data.mdb"));  // a write trusts more of a page than a read does
  MDB_txn* writer = nullptr;
  check(mdb_txn_begin(environment_.get(), nullptr, 0, &writer));
  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> aborter(writer, mdb_txn_abort);
  for (const auto& [name, bytes] : transaction.writes()) {
    MDB_val key = as_val(name);
    if (!bytes) {
      const int status = mdb_del(writer, database_, &key, nullptr);
      check(status == MDB_NOTFOUND ? 0 : status);
      continue;
    }
    MDB_val value{bytes->size() + kTrailerBytes, nullptr};
    check(mdb_put(writer, database_, &key, &value, MDB_RESERVE));
    char* trailer = std::copy(bytes->begin(), bytes->end(), static_cast<char*>(value.mv_data));
    std::memset(trailer, 0, kTrailerBytes);
    store(trailer, checksum(name, {bytes->data(), bytes->size()}));
  }
  check(mdb_txn_commit(aborter.release()));
}

}  // namespace widen
