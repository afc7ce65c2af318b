// Appending is exactly-once because equal steps give equal bytes. The receipt says where the confirmed
// bytes end; steps that come again after a crash are compared with what lies beyond, and only the rest is
// written. So a file never shrinks under its readers, and bytes that widen did not write are never lost.
#include "connectors/file/file_target.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <unistd.h>

#include <map>

#include "connectors/file/file_reader.h"
#include "connectors/file/open_file.h"
#include "connectors/file/settings.h"
#include "formats/encoder.h"
#include "formats/read_back.h"

namespace widen::file {
namespace {

namespace fs = std::filesystem;

/// Stands for the state's id in the part files of a run with throwaway state.
constexpr std::string_view kThrowawayId = "once";

void sync_folder_of(const fs::path& path) { OpenFile(fs::absolute(path).parent_path(), O_RDONLY).sync(); }

class FileTarget final : public Target {
 public:
  explicit FileTarget(const TargetTable& table)
      : table_(table),
        settings_(read_settings(table)),
        is_single_(is_single_file(settings_.path)),
        encoder_(table, settings_.format, visible_fields(table)) {}

  void check() override {
    const fs::path& path = settings_.path;
    if (fs::exists(path) && !(is_single_ ? fs::is_regular_file(path) : fs::is_directory(path))) {
      refuse(fmt::format("{} is not a {}", path.string(), is_single_ ? "plain file" : "folder"),
             "A path that ends in an extension is one file; any other is a folder of part files.");
    }
    fs::path existing = folder();
    while (!fs::exists(existing)) existing = existing.parent_path();
    if (!fs::is_directory(existing) || ::access(existing.c_str(), W_OK) != 0) {
      refuse(fmt::format("{} is not a folder that widen may write in", existing.string()),
             "Choose another 'path'.");
    }
  }

  std::vector<size_t> old_columns() const override { return encoder_.old_columns(); }

  void open(const Writer& writer) override {
    check();
    fs::create_directories(folder());
    writer_id_ = writer.throwaway ? kThrowawayId : writer.state_id;
    part_ = 0;
    if (writer.takes_over) adopt_parts();
    const std::vector<fs::path> stale = stale_parts(writer.receipt.empty());
    if (table_.rewritten) return;
    if (writer.takes_over) {
      size_ = OpenFile::status_of(part_path()).size;
    } else if (writer.receipt.empty()) {
      size_ = replace(part_path(), [] { return Batch{}; });
      for (const fs::path& path : stale) fs::remove(path);
    } else if (!RE2::FullMatch(writer.receipt, R"(part (\d+) byte (\d+))", &part_, &size_)) {
      refuse("the state holds a receipt that is not a file's", "Run with a new --state folder.");
    }
    if (settings_.format.kind == FormatKind::Csv && size_ > 0 && has_new_layout()) start_new_layout();
    file_.reset();
  }

  std::string deliver(std::span<const TargetChanges> steps) override {
    std::string text;
    for (const TargetChanges& step : steps) {
      text.clear();
      for_each_change(step, [&](RowRef before, RowRef after) { append_line(before, after, text); });
      if (text.empty()) continue;
      append(text);
      // Nothing more is added to a full part, so its readers may take it away.
      if (!is_single_ && size_ >= settings_.part_bytes) finish_part();
    }
    if (file_) file_->sync();
    return fmt::format("part {} byte {}", part_, size_);
  }

  void rewrite(const std::function<Batch()>& next) override {
    part_ = 0;
    replace(part_path(), next);
    for (const fs::path& path : stale_parts(true)) fs::remove(path);
  }

  Abilities abilities() override {
    // A line of one CSV field does not tell NULL from the empty string.
    const bool is_exact = settings_.format.kind != FormatKind::Csv || table_.columns.size() > 1;
    return {.reads =
                is_exact && !table_.hidden_key && !(settings_.format.is_changelog() && table_.key.empty())};
  }

  void read_rows(const BatchVisitor& visit) override {
    const SourceTable source = as_source(table_);
    // As in a followed file, a last line may be half written.
    const Settings settings{.format = for_reading_back(settings_.format),
                            .monitor_interval = std::chrono::milliseconds(1)};
    LatestRows latest(table_.key);
    for (const auto& [path, id] : parts()) {
      FileReader reader(source, settings, TextFile(path, settings), 0);
      while (const std::optional<DecodedBlock> block = reader.next()) {
        if (!block->faults.empty() && !settings.format.is_changelog())
          visit(unreadable_rows(table_.columns, block->faults.size()));
        for (const TableChanges& entry : block->tables)
          settings.format.is_changelog() ? latest.add(entry.changes) : visit(entry.changes.rows);
      }
    }
    latest.visit(visit);
  }

 private:
  fs::path folder() const {
    return is_single_ ? fs::absolute(settings_.path).parent_path() : fs::absolute(settings_.path);
  }

  std::string part_prefix() const {
    std::string name = table_.name;
    std::ranges::replace_if(
        name, [](char c) { return c == '/' || c == '-' || absl::ascii_iscntrl(c); }, '_');
    return fmt::format("part-{}-", name);
  }

  fs::path part_path() const {
    if (is_single_) return settings_.path;
    return settings_.path / fmt::format("{}{}-{:06}.{}", part_prefix(), writer_id_, part_,
                                        settings_.format.kind == FormatKind::Csv ? "csv" : "jsonl");
  }

  /// The table's files in their order, each with the id of the state that wrote it.
  std::map<fs::path, std::string> parts() const {
    if (!fs::exists(settings_.path)) return {};
    if (is_single_) return {{settings_.path, writer_id_}};
    std::map<fs::path, std::string> found;
    const RE2 pattern(RE2::QuoteMeta(part_prefix()) + R"((once|[0-9a-f]+)-\d{6,}\.(?:csv|jsonl))");
    for (const fs::path& path : fs::directory_iterator(settings_.path)) {
      if (std::string id; RE2::FullMatch(path.filename().string(), pattern, &id)) found[path] = id;
    }
    return found;
  }

  /// The parts that starting afresh would replace. Refuses a folder where other state wrote this table.
  std::vector<fs::path> stale_parts(bool afresh) const {
    std::vector<fs::path> stale;
    for (const auto& [path, id] : parts()) {
      if (id != writer_id_ && (id != kThrowawayId || !afresh)) {
        throw NotOurs(
            fmt::format("cannot write {}: {} was written with other state.\n  Run with that state folder "
                        "(--state), take the "
                        "files over with `widen verify --repair`, or remove them.",
                        table_.name, path.string()));
      }
      if (path != part_path()) stale.push_back(path);
    }
    return stale;
  }

  /// Gives the parts of other state this one's id, and goes on in the last.
  void adopt_parts() {
    if (is_single_) return;
    for (const auto& [path, id] : parts()) {
      const std::string name = path.stem();
      const uint64_t number = std::stoull(name.substr(name.rfind('-') + 1));
      const uint64_t last = std::exchange(part_, number);
      if (id != writer_id_) {
        while (fs::exists(part_path())) ++part_;
        fs::rename(path, part_path());
      }
      part_ = std::max(part_, last);
    }
    sync_folder_of(part_path());
  }

  bool has_new_layout() const {
    const std::vector<std::string>& names = table_.earlier_names;
    return !names.empty() && names != physical_fields(table_);
  }

  /// The lines of a CSV file all have the same fields.
  void start_new_layout() {
    if (is_single_) {
      refuse(fmt::format("its columns have changed, and {} has lines with the old ones",
                         settings_.path.string()),
             "List the old columns in the query, or write to a folder, where new columns start a new part.");
    }
    ++part_;
    size_ = 0;
  }

  void append_line(RowRef before, RowRef after, std::string& text) {
    encoder_.append(before, after, text);
    text += '\n';
  }

  /// Readers see the old file or the whole new one. Returns its size.
  uint64_t replace(const fs::path& name, const std::function<Batch()>& next) {
    const fs::path path = fs::weakly_canonical(name);
    const fs::path temporary = path.parent_path() / fmt::format(".{}.widen-new", path.filename().string());
    const OpenFile file(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
    if (fs::exists(path)) fs::permissions(temporary, fs::status(path).permissions());
    std::string text = encoder_.header();
    uint64_t size = 0;
    for (bool more = true; more; text.clear()) {
      const Batch batch = next();
      more = batch.rows > 0;
      for (size_t row = 0; row < batch.rows; ++row) append_line({}, {&batch, row}, text);
      file.write(size, text);
      size += text.size();
    }
    file.sync();
    fs::rename(temporary, path);
    sync_folder_of(path);
    return size;
  }

  void append(std::string text) {
    if (size_ == 0) text.insert(0, encoder_.header());
    if (OpenFile::status_of(part_path()).size < size_) {
      refuse(fmt::format("{} has lost rows that were written to it", part_path().string()),
             "Put the file back, or start again with a new --state folder.");
    }
    if (!file_ || file_->status().inode != OpenFile::status_of(part_path()).inode) {
      file_.emplace(part_path(), O_RDWR | O_CREAT);
      sync_folder_of(part_path());
    }
    const size_t present = std::min<uint64_t>(file_->status().size - size_, text.size());
    Buffer<char> bytes;
    if (!text.starts_with(file_->read(size_, present, bytes))) {
      refuse(fmt::format("{} holds rows that this state did not write", part_path().string()),
             "Another program or a newer state has added to it. Run with that state, or with a new --state "
             "folder.");
    }
    file_->write(size_ + present, std::string_view(text).substr(present));
    size_ += text.size();
  }

  void finish_part() {
    file_->sync();
    file_.reset();
    ++part_;
    size_ = 0;
  }

  [[noreturn]] void refuse(std::string_view cause, std::string_view fix) const {
    throw RunError(fmt::format("cannot write {}: {}.\n  {}", table_.name, cause, fix));
  }

  TargetTable table_;
  Settings settings_;
  bool is_single_;
  Encoder encoder_;
  std::string writer_id_;
  uint64_t part_ = 0;
  /// How much of the current part the steps so far account for.
  uint64_t size_ = 0;
  std::optional<OpenFile> file_;
};

}  // namespace

bool is_single_file(const fs::path& path) { return path.has_extension() && !fs::is_directory(path); }

std::unique_ptr<Target> make_file_target(const TargetTable& table) {
  return std::make_unique<FileTarget>(table);
}

}  // namespace widen::file
