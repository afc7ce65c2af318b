#include "connectors/file/settings.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include "connectors/file/transcode.h"
#include "formats/decoder.h"

namespace widen::file {
namespace {

std::filesystem::path read_path(const ExternalTable& table) {
  std::string path = table.options.required("path");
  if (path.starts_with("file:")) path.erase(0, path.starts_with("file:///") ? 7 : 5);
  if (path.empty() || path.find("://") != std::string::npos) {
    throw UsageError(table.options.place("path"), "'path' is not a local file or folder",
                     "Give a path on this machine; mount other storage first.");
  }
  return (table.folder / path).lexically_normal();
}

std::string read_encoding(const Options& options) {
  std::string name = absl::AsciiStrToUpper(options.text("encoding", "UTF-8"));
  if (name == "UTF-8" || name == "UTF8") return "";
  if (!is_known_encoding(name)) {
    throw UsageError(options.place("encoding"), fmt::format("unknown encoding {}", excerpt(name)),
                     "Name one that `iconv -l` lists, such as 'windows-1252', 'GBK' or 'UTF-16LE'.");
  }
  return name;
}

uint64_t read_size(const Options& options, const std::string& name, std::string_view fallback) {
  uint64_t count = 0;
  std::string unit;
  if (!RE2::FullMatch(absl::AsciiStrToLower(options.text(name, fallback)),
                      R"(\s*([1-9]\d{0,8})\s*([kmg]?)i?b?\s*)", &count, &unit)) {
    throw UsageError(options.place(name), fmt::format("'{}' is not a size", name), "Write it like '128 MB'.");
  }
  return unit.empty() ? count : count << (10 * (std::string_view("kmg").find(unit) + 1));
}

}  // namespace

void declare_options(Options& options) {
  options.declare(
      {"connector", "path", "encoding", "source.monitor-interval", "sink.rolling-policy.file-size"});
  declare_format_options(options, "format");
  declare_schema_options(options);
  options.declare_ignored({"source.report-statistics", "sink.parallelism",
                           "sink.rolling-policy.rollover-interval", "sink.rolling-policy.check-interval",
                           "sink.rolling-policy.inactivity-interval", "sink.shuffle-by-partition.enable",
                           "auto-compaction", "compaction.file-size"});
}

Settings read_settings(const ExternalTable& table) {
  const Options& options = table.options;
  Settings settings{.path = read_path(table),
                    .format = read_format(options, "format"),
                    .encoding = read_encoding(options),
                    .part_bytes = read_size(options, "sink.rolling-policy.file-size", "128 MB")};
  if (options.has("source.monitor-interval")) {
    settings.monitor_interval =
        std::max(options.duration("source.monitor-interval", {}), std::chrono::milliseconds(1));
  }
  return settings;
}

}  // namespace widen::file
