#include "connectors/file/file_source.h"

#include <fmt/core.h>

#include <set>
#include <thread>

#include "connectors/file/file_reader.h"
#include "connectors/file/listing.h"
#include "data/log.h"

namespace widen::file {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// Small files are gathered into a batch until it has this many rows.
constexpr size_t kEnoughRows = 8192;

/// A file to read: from its bookmark on, or in a replay from `begin`.
struct Visit {
  std::string name;
  uint64_t begin = 0;
  uint64_t end = UINT64_MAX;
};

/// Reads a table's files in the order of their names, in rounds: each takes what the files held at its start.
class FileSource final : public Source {
 public:
  /// With a `replay`, it makes just those visits.
  explicit FileSource(SourceTable table, std::optional<std::deque<Visit>> replay = std::nullopt)
      : table_(std::move(table)), settings_(read_settings(table_)), replay_(std::move(replay)) {
    if (table_.read_once || replay_) settings_.monitor_interval.reset();
  }

  std::string name() const override { return "files of " + table_.name; }

  void check() override {
    check_path();
    // Opening a reader checks the permissions, the encoding and the header.
    for (const auto& [name, status] : list_files(settings_)) {
      const FileReader reader(table_, settings_, TextFile(path_of(settings_, name), settings_), 0);
    }
  }

  void start(const std::string& position) override {
    if (!replay_) check_path();
    bookmarks_ = from_position(position);
    reader_.reset();
    stop_.reset();
    progress_ = {};
    start_round();
    std::set<std::string> names;
    for (const Visit& visit : waiting_) names.insert(visit.name);
    for (const std::string& name : names) progress_.total += unread_bytes(name);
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
        rows += block->faults.size();
        for (const TableChanges& entry : block->tables) rows += entry.changes.rows.rows;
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

  Rereading reread(size_t /*table*/, const std::string& position) const override {
    Rereading result;
    std::multimap<uint64_t, Visit> by_turn;
    const Survey survey = survey_files(position);
    uint64_t last_lost_turn = 0;
    for (const auto& [name, mark] : survey.bookmarks) {
      if (mark.stretches.empty()) continue;
      if (!survey.listing.contains(name)) {
        result.gap = fmt::format("{} is gone", path_of(settings_, name).string());
        last_lost_turn = std::max(last_lost_turn, mark.stretches.back().turn);
        continue;
      }
      if (mark.stretches[0].turn == 0 && !table_.key.empty()) {
        result.gap = "its files have grown side by side for too long to tell which change of a key came last";
        last_lost_turn = std::max(last_lost_turn, mark.stretches.at(1).turn);
      }
      if (survey.edited.contains(name)) {
        by_turn.insert({mark.stretches[0].turn, {name}});
        continue;
      }
      for (uint64_t begin = 0; const Stretch& stretch : mark.stretches)
        by_turn.insert({stretch.turn, {name, std::exchange(begin, stretch.end), stretch.end}});
    }
    std::deque<Visit> visits;
    for (const auto& [turn, visit] : by_turn) {
      // What is lost may have replaced or deleted any row before it.
      if (table_.key.empty() || turn >= last_lost_turn) visits.push_back(visit);
    }
    result.source = std::make_unique<FileSource>(table_, std::move(visits));
    return result;
  }

  std::string position_now(const std::string& position) const override {
    Survey survey = survey_files(position);
    Bookmarks kept = survey.bookmarks;
    for (const std::string& name : survey.edited) kept.erase(name);
    // Only reading shows where the last whole record ends.
    SourceTable unchecked = table_;
    unchecked.dead_letters = true;
    unchecked.needed.assign(unchecked.needed.size(), false);
    FileSource reader(unchecked);
    reader.start(to_position(kept));
    while (!reader.poll({}).caught_up) continue;
    for (const std::string& name : survey.edited) {
      Bookmark& mark = reader.bookmarks_[name];
      const uint64_t turn = survey.bookmarks.at(name).stretches.at(0).turn;
      if (turn != 0) mark.stretches = {{turn, mark.offset}};
    }
    return to_position(reader.bookmarks_);
  }

 private:
  /// What has become of the files that were read up to a position.
  struct Survey {
    Listing listing;
    Bookmarks bookmarks;
    std::set<std::string> edited;
  };

  Survey survey_files(const std::string& position) const {
    Survey survey{list_files(settings_), from_position(position)};
    follow_renames(settings_, survey.listing, survey.bookmarks);
    for (const auto& [name, mark] : survey.bookmarks) {
      if (!survey.listing.contains(name)) continue;
      TextFile file(path_of(settings_, name), settings_);
      if (!damage(settings_, file, mark).empty()) survey.edited.insert(name);
    }
    return survey;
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
    const uint64_t size = OpenFile::status_of(path_of(settings_, name)).size;
    return size - std::min(size, bookmarks_.contains(name) ? bookmarks_.at(name).offset : 0);
  }

  void start_round() {
    waiting_ = replay_ ? *replay_ : changed_files();
    in_round_ = true;
    next_round_ = Clock::now() + settings_.monitor_interval.value_or(std::chrono::milliseconds(0));
  }

  std::deque<Visit> changed_files() {
    const Listing listing = list_files(settings_);
    follow_renames(settings_, listing, bookmarks_);
    std::deque<Visit> visits;
    for (const auto& [name, status] : listing) {
      const auto mark = bookmarks_.find(name);
      if (mark == bookmarks_.end() || !mark->second.at_end || mark->second.status != status)
        visits.push_back({name});
    }
    // What a file gained comes before any new file: in a rotated log, it is older.
    std::stable_partition(visits.begin(), visits.end(),
                          [&](const Visit& visit) { return bookmarks_.contains(visit.name); });
    return visits;
  }

  bool open_next_file() {
    for (; !waiting_.empty() && !reader_; waiting_.pop_front()) {
      const Visit& visit = waiting_.front();
      const fs::path path = path_of(settings_, visit.name);
      if (!replay_ && !fs::exists(path)) continue;
      TextFile file(path, settings_);
      mark_ = &bookmarks_[visit.name];
      if (replay_) mark_->offset = visit.begin;
      if (const std::string_view what = replay_ ? "" : damage(settings_, file, *mark_); !what.empty()) {
        throw LostPlace(fmt::format(
            "cannot go on reading {}: {} {} since it was read.\n"
            "  Only what is added at the end of a file is picked up. To take the file as it is now, run\n"
            "  `widen verify --repair`.",
            table_.name, path.string(), what));
      }
      mark_->status = file.status();
      if (file.size() < mark_->offset)
        throw RunError(
            fmt::format("cannot read {} again: {} has shrunk. Try once more.", table_.name, path.string()));
      file.cut(visit.end);
      has_turn_ = false;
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
    std::ranges::move(block.tables, std::back_inserter(batch.tables));
    for (const auto& [what, count] : block.counts) batch.counts[what] += count;
    progress_.done += block.end - mark_->offset;
    if (block.end == mark_->offset) return;
    mark_->offset = block.end;
    if (!std::exchange(has_turn_, true)) note_turn(bookmarks_, *mark_);
    mark_->stretches.back().end = block.end;
    mark_->fingerprint = file.fingerprint(block.end);
    mark_->at_end = block.end == file.size();
  }

  SourceTable table_;
  Settings settings_;
  std::optional<std::deque<Visit>> replay_;
  Bookmarks bookmarks_;
  /// The files of this round that are still to be opened.
  std::deque<Visit> waiting_;
  bool in_round_ = false;
  Clock::time_point next_round_;
  std::optional<FileReader> reader_;
  /// Of the reader's file.
  Bookmark* mark_ = nullptr;
  bool has_turn_ = false;
  std::optional<BadRecord> stop_;
  Progress progress_;
};

}  // namespace

std::unique_ptr<Source> make_source(const SourceTable& table) { return std::make_unique<FileSource>(table); }

}  // namespace widen::file
