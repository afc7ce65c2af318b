#include "connectors/file/listing.h"

namespace widen::file {
namespace {

namespace fs = std::filesystem;

/// Flink passes over the first two kinds as well. The third is the lock file of an open spreadsheet.
bool is_hidden(const std::string& name) {
  return name.starts_with('.') || name.starts_with('_') || name.starts_with("~$");
}

bool continues(TextFile& file, const Bookmark& mark) {
  return mark.offset == 0 ||
         (file.size() >= mark.offset && file.fingerprint(mark.offset) == mark.fingerprint);
}

}  // namespace

Listing list_files(const Settings& settings) {
  const fs::path& path = settings.path;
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

fs::path path_of(const Settings& settings, const std::string& name) {
  return name == "." ? settings.path : settings.path / name;
}

void follow_renames(const Settings& settings, const Listing& listing, Bookmarks& bookmarks) {
  std::map<uint64_t, std::string> names_that_left;
  for (const auto& [name, mark] : bookmarks) {
    const auto now = listing.find(name);
    if (now == listing.end() || now->second.inode != mark.status.inode)
      names_that_left[mark.status.inode] = name;
  }
  Bookmarks moved;
  for (const auto& [name, status] : listing) {
    const auto old_name = names_that_left.find(status.inode);
    if (old_name == names_that_left.end()) continue;
    TextFile file(path_of(settings, name), settings);
    if (!continues(file, bookmarks.at(old_name->second))) continue;
    moved[name] = bookmarks.extract(old_name->second).mapped();
    names_that_left.erase(old_name);
  }
  for (const auto& [name, mark] : moved) {
    // The rows of a file that it has replaced are now in no file, so its mark gets a name that none can have.
    if (bookmarks.contains(name))
      bookmarks[name + "/"] = {.offset = bookmarks.at(name).offset,
                               .stretches = bookmarks.at(name).stretches};
    bookmarks[name] = mark;
  }
}

std::string_view damage(const Settings& settings, TextFile& file, const Bookmark& mark) {
  if (!continues(file, mark)) return file.size() < mark.offset ? "has shrunk" : "was edited or replaced";
  if (settings.format.kind != FormatKind::Csv || mark.offset == 0 || file.size() == mark.offset) return "";
  // A CSV record that was read without its line end looked whole, but may not have been.
  Buffer<char> bytes;
  const bool line_ended =
      file.read(mark.offset - 1, 2, bytes).find_first_of("\r\n") != std::string_view::npos;
  return line_ended ? "" : "had no last line end, and that line has grown";
}

}  // namespace widen::file
