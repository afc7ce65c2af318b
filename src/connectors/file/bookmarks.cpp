#include "connectors/file/bookmarks.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "data/error.h"

namespace widen::file {
namespace {

/// Beyond one for each file. Files that keep growing side by side would make the position grow for ever.
constexpr size_t kMostStretches = 1000;

uint64_t last_turn(const Bookmark& mark) { return mark.stretches.empty() ? 0 : mark.stretches.back().turn; }

}  // namespace

void note_turn(Bookmarks& bookmarks, Bookmark& mark) {
  uint64_t turn = 0;
  size_t count = 0;
  for (const auto& [name, other] : bookmarks) {
    turn = std::max(turn, last_turn(other));
    count += other.stretches.size();
  }
  if (turn == 0 || last_turn(mark) != turn) mark.stretches.push_back({turn + 1});
  mark.stretches.back().end = mark.offset;
  if (count > bookmarks.size() + kMostStretches) mark.stretches = {{0, mark.offset}, mark.stretches.back()};
}

std::string to_position(const Bookmarks& bookmarks) {
  std::ostringstream text;
  text << "files 2\n";
  for (const auto& [name, mark] : bookmarks) {
    text << std::quoted(name) << ' ' << mark.offset << ' ' << mark.fingerprint << ' ' << mark.status.inode
         << ' ' << mark.status.size << ' ' << mark.status.modified_nanos << ' ' << mark.at_end;
    for (const Stretch& stretch : mark.stretches) text << ' ' << stretch.turn << ' ' << stretch.end;
    text << '\n';
  }
  return std::move(text).str();
}

Bookmarks from_position(const std::string& position) {
  Bookmarks bookmarks;
  if (position.empty()) return bookmarks;
  std::istringstream text(position);
  std::string version;
  std::getline(text, version);
  std::string name;
  for (Bookmark mark; text >> std::quoted(name) >> mark.offset >> mark.fingerprint >> mark.status.inode >>
                      mark.status.size >> mark.status.modified_nanos >> mark.at_end;
       mark = {}) {
    for (Stretch stretch; text.peek() == ' ' && text >> stretch.turn >> stretch.end;)
      mark.stretches.push_back(stretch);
    if (version == "files 1" && mark.offset > 0) mark.stretches = {{bookmarks.size() + 1, mark.offset}};
    bookmarks[name] = mark;
  }
  if ((version != "files 1" && version != "files 2") || !text.eof()) {
    throw RunError("the state holds a position in files that this release of widen cannot read");
  }
  return bookmarks;
}

}  // namespace widen::file
