#include "connectors/file/bookmarks.h"

#include <fmt/core.h>

#include <iomanip>
#include <sstream>

#include "data/error.h"

namespace widen::file {
namespace {

constexpr std::string_view kFirstLine = "files 1\n";

}  // namespace

std::string to_position(const Bookmarks& bookmarks) {
  std::ostringstream text;
  text << kFirstLine;
  for (const auto& [name, mark] : bookmarks) {
    text << std::quoted(name) << ' ' << mark.offset << ' ' << mark.fingerprint << ' ' << mark.status.inode
         << ' ' << mark.status.size << ' ' << mark.status.modified_nanos << ' ' << mark.at_end << '\n';
  }
  return std::move(text).str();
}

Bookmarks from_position(const std::string& position) {
  Bookmarks bookmarks;
  if (position.empty()) return bookmarks;
  std::istringstream text(position);
  text.ignore(kFirstLine.size());
  std::string name;
  Bookmark mark;
  while (text >> std::quoted(name) >> mark.offset >> mark.fingerprint >> mark.status.inode >>
         mark.status.size >> mark.status.modified_nanos >> mark.at_end) {
    bookmarks[name] = mark;
  }
  if (!position.starts_with(kFirstLine) || !text.eof()) {
    throw RunError("the state holds a position in files that this release of widen cannot read");
  }
  return bookmarks;
}

}  // namespace widen::file
