#include "connectors/file/connector.h"

#include <fmt/core.h>

#include "connectors/file/block_decoder.h"
#include "connectors/file/file_source.h"
#include "connectors/file/file_target.h"
#include "connectors/file/settings.h"

namespace widen::file {
namespace {

namespace fs = std::filesystem;

bool contains(const fs::path& outer, const fs::path& inner) {
  const fs::path relative =
      fs::weakly_canonical(fs::absolute(inner)).lexically_relative(fs::weakly_canonical(fs::absolute(outer)));
  return !relative.empty() && *relative.begin() != "..";
}

class FileConnector final : public Connector {
 public:
  SourceTraits check_source(ExternalTable& table) override {
    const Settings settings = checked_settings(table);
    const Format& format = settings.format;
    check_decoding(table, format, kMetadataKeys);
    note_use(table, {settings.path, false});
    return {.finite = !settings.monitor_interval,
            .is_file = true,
            .has_deletes = format.is_changelog(),
            .has_commit_times = format.is_changelog(),
            .ignores_parse_errors = format.ignores_parse_errors,
            .is_sharded = format.is_changelog()};
  }

  TargetTraits check_target(ExternalTable& table) override {
    const Settings settings = checked_settings(table);
    if (!settings.encoding.empty()) {
      throw UsageError(table.options.place("encoding"), "files are written only as UTF-8",
                       "Remove 'encoding'.");
    }
    note_use(table, {settings.path, true});
    const bool is_plain = !settings.format.is_changelog();
    return {.takes_changes = !is_plain,
            .can_rewrite = is_plain,
            .prefers_rewrite = is_plain && is_single_file(settings.path),
            .needs_key = false};
  }

  std::vector<SourceGroup> make_sources(const std::vector<SourceTable>& tables) override {
    std::vector<SourceGroup> groups;
    for (size_t i = 0; i < tables.size(); ++i) groups.push_back({make_source(tables[i]), {i}});
    return groups;
  }

  std::unique_ptr<Target> make_target(const TargetTable& table) override { return make_file_target(table); }

 private:
  struct Use {
    fs::path path;
    bool writes;
    std::string table;
  };

  static Settings checked_settings(ExternalTable& table) {
    declare_options(table.options);
    table.options.check_names();
    return read_settings(table);
  }

  /// Refuses a target that would replace or feed a source, or share its file with another target.
  void note_use(const ExternalTable& table, Use use) {
    use.table = table.name;
    for (const Use& other : uses_) {
      const Use& written = use.writes ? use : other;
      const Use& rival = use.writes ? other : use;
      const bool may_share = rival.writes && (rival.table == written.table || !is_single_file(rival.path));
      if (!written.writes || may_share || !contains(rival.path, written.path)) continue;
      throw UsageError(table.options.place("path"),
                       fmt::format("{} would write to {}, which {} {}", written.table, written.path.string(),
                                   rival.table, rival.writes ? "writes too" : "reads"),
                       "Give the target a path of its own.");
    }
    uses_.push_back(std::move(use));
  }

  std::vector<Use> uses_;
};

}  // namespace

std::unique_ptr<Connector> make_connector() { return std::make_unique<FileConnector>(); }

}  // namespace widen::file
