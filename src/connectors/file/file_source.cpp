#include "connectors/file/file_source.h"

#include <fmt/core.h>

#include <thread>

#include "connectors/file/bookmarks.h"
#include "connectors/file/file_reader.h"
#include "data/log.h"

namespace widen::file {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// Small files are gathered into a batch until it has this many rows.
constexpr size_t kEnoughRows = 8192;

/// By the name that Bookmarks use.
using Listing = std::map<std::string, OpenFile::Status>;

/// Flink passes over the first two kinds as well. The third is the lock file of an open spreadsheet.
bool is_hidden(const std::string& name) {
  return name.starts_with('.') || name.starts_with('_') || name.starts_with("~$");
}

Listing list_files(const fs::path& path) {
  Listing listing;
  if (fs::is_regular_file(path)) listing["."] = OpenFile::status_of(path);
  if (!fs::is_directory(path)) return listing;
  for (auto entry = fs::recursive_directory_iterator(path); entry != fs::end(entry); ++entry) {
    if (is_hidden(entry->path().filename())) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      listing[entry->path().lexically_relative(path)] = OpenFile::status_of(entry->path());
    }
  }
  return listing;
}

/// Reads a table's files in the order of their names, in rounds: each takes what the files held at its start.
class FileSource final : public Source {
 public:
  explicit FileSource(SourceTable table) : table_(std::move(table)), settings_(read_settings(table_)) {
    if (table_.read_once) settings_.monitor_interval.reset();
  }

  std::string name() const override { return "files of " + table_.name; }

  void check() override {
    check_path();
    // Opening a reader checks the permissions, the encoding and the header.
    for (const auto& [name, status] : list_files(settings_.path)) {
      const FileReader reader(table_, settings_, TextFile(path_of(name), settings_), 0);
    }
  }

  void start(const std::string& position) override {
    check_path();
    bookmarks_ = from_position(position);
    reader_.reset();
    stop_.reset();
    progress_ = {};
    start_round();
    for (const std::string& name : waiting_) progress_.total += unread_bytes(name);
  }

  SourceBatch poll(std::chrono::milliseconds patience) override {
    if (stop_) stop_at(table_.name, *stop_);
    if (!in_round_ && settings_.monitor_interval) {
      std::this_thread::sleep_until(std::min(next_round_, Clock::now() + patience));
      if (Clock::now() >= next_round_) start_round();
    }
    SourceBatch batch;
    const auto deadline = Clock::now() + std::max(patience, std::chrono::milliseconds(50));
    bool moved = false;
    for (size_t rows = 0; in_round_ && !stop_ && rows < kEnoughRows && Clock::now() < deadline;) {
      if (!reader_ && !open_next_file()) {
        in_round_ = false;
      } else if (auto block = reader_->next()) {
        rows += block->changes.rows.rows + block->faults.size();
        take(std::move(*block), batch);
        moved = true;
      } else {
        close_file();
      }
    }
    if (moved) batch.position = to_position(bookmarks_);
    batch.caught_up = !in_round_;
    batch.finished = !in_round_ && !settings_.monitor_interval;
    if (!in_round_) progress_ = {};
    batch.progress = {std::min(progress_.done, progress_.total), progress_.total};
    return batch;
  }

 private:
  fs::path path_of(const std::string& name) const {
    return name == "." ? settings_.path : settings_.path / name;
  }

  void check_path() const {
    const fs::path& path = settings_.path;
    if (fs::is_regular_file(path) || fs::is_directory(path)) return;
    if (!fs::exists(path) && settings_.monitor_interval)
      return log::info("waiting for {} to appear", path.string());
    throw UsageError(
        table_.options.place("path"),
        fmt::format("{} {}", path.string(), fs::exists(path) ? "is no file or folder" : "does not exist"),
        "A relative path starts at the folder of the SQL file.");
  }

  uint64_t unread_bytes(const std::string& name) const {
    const uint64_t size = OpenFile::status_of(path_of(name)).size;
    return size - std::min(size, bookmarks_.contains(name) ? bookmarks_.at(name).offset : 0);
  }

  void start_round() {
    const Listing listing = list_files(settings_.path);
    follow_renames(listing);
    waiting_.clear();
    for (const auto& [name, status] : listing) {
      const auto mark = bookmarks_.find(name);
      if (mark == bookmarks_.end() || !mark->second.at_end || mark->second.status != status)
        waiting_.push_back(name);
    }
    // What a file gained comes before any new file: in a rotated log, it is older.
    std::stable_partition(waiting_.begin(), waiting_.end(),
                          [&](const std::string& name) { return bookmarks_.contains(name); });
    in_round_ = true;
    next_round_ = Clock::now() + settings_.monitor_interval.value_or(std::chrono::milliseconds(0));
  }

  /// Moves the bookmark of a file that now has another name, so that it is not read twice.
  void follow_renames(const Listing& listing) {
    std::map<uint64_t, std::string> names_that_left;
    for (const auto& [name, mark] : bookmarks_) {
      const auto now = listing.find(name);
      if (now == listing.end() || now->second.inode != mark.status.inode)
        names_that_left[mark.status.inode] = name;
    }
    Bookmarks moved;
    for (const auto& [name, status] : listing) {
      const auto old_name = names_that_left.find(status.inode);
      if (old_name == names_that_left.end()) continue;
      TextFile file(path_of(name), settings_);
      if (!continues(file, bookmarks_.at(old_name->second))) continue;
      moved[name] = bookmarks_.extract(old_name->second).mapped();
      names_that_left.erase(old_name);
    }
    for (const auto& [name, mark] : moved) bookmarks_[name] = mark;
  }

  static bool continues(TextFile& file, const Bookmark& mark) {
    return mark.offset == 0 ||
           (file.size() >= mark.offset && file.fingerprint(mark.offset) == mark.fingerprint);
  }

  bool open_next_file() {
    for (; !waiting_.empty() && !reader_; waiting_.pop_front()) {
      const fs::path path = path_of(waiting_.front());
      if (!fs::exists(path)) continue;
      TextFile file(path, settings_);
      mark_ = &bookmarks_[waiting_.front()];
      if (!continues(file, *mark_)) {
        throw RunError(
            fmt::format("cannot go on reading {}: {} {} since it was read.\n"
                        "  Only what is added at the end of a file can be picked up. Put the old contents "
                        "back and append the\n"
                        "  changes, or start again with a new --state folder.",
                        table_.name, path.string(),
                        file.size() < mark_->offset ? "has shrunk" : "was edited or replaced"));
      }
      mark_->status = file.status();
      reader_.emplace(table_, settings_, std::move(file), mark_->offset);
    }
    return reader_.has_value();
  }

  void close_file() {
    mark_->at_end = mark_->offset == reader_->file().size();
    reader_.reset();
  }

  void take(DecodedBlock block, SourceBatch& batch) {
    TextFile& file = reader_->file();
    for (DecodedBlock::Fault& fault : block.faults) {
      BadRecord record{
          .position = fmt::format("{} line {}", file.path().string(), file.line_number(fault.offset)),
          .column = fault.why.column(),
          .cause = fault.why.what(),
          .record = std::move(fault.record)};
      if (table_.dead_letters) {
        batch.bad_records.push_back(std::move(record));
      } else {
        stop_ = std::move(record);
      }
    }
    if (block.changes.rows.rows > 0) batch.tables.push_back({.changes = std::move(block.changes)});
    for (const auto& [what, count] : block.counts) batch.counts[what] += count;
    progress_.done += block.end - mark_->offset;
    mark_->offset = block.end;
    mark_->fingerprint = file.fingerprint(block.end);
    mark_->at_end = block.end == file.size();
  }

  SourceTable table_;
  Settings settings_;
  Bookmarks bookmarks_;
  /// The files of this round that are still to be opened.
  std::deque<std::string> waiting_;
  bool in_round_ = false;
  Clock::time_point next_round_;
  std::optional<FileReader> reader_;
  /// Of the reader's file.
  Bookmark* mark_ = nullptr;
  std::optional<BadRecord> stop_;
  Progress progress_;
};

}  // namespace

std::unique_ptr<Source> make_source(const SourceTable& table) { return std::make_unique<FileSource>(table); }

}  // namespace widen::file
