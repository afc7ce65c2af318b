#include "connectors/clickhouse/mark.h"

#include <fmt/core.h>
#include <re2/re2.h>

namespace widen::clickhouse {
namespace {

const RE2& pattern() {
  static const RE2 kMark(
      R"(\[widen 1: state (\w+), throwaway ([01])(?:, version (\d{1,19}))?(?:, columns (\w+))?\])");
  return kMark;
}

}  // namespace

std::optional<Mark> read_mark(const std::string& comment) {
  Mark mark;
  int throwaway = 0;
  std::string version;
  if (!RE2::PartialMatch(comment, pattern(), &mark.state_id, &throwaway, &version, &mark.last_change))
    return std::nullopt;
  mark.throwaway = throwaway != 0;
  mark.least_version = std::stoull("0" + version);
  return mark;
}

std::string with_mark(std::string comment, const Mark& mark) {
  std::string text = fmt::format("[widen 1: state {}, throwaway {:d}", mark.state_id, mark.throwaway);
  if (mark.least_version != 0) text += fmt::format(", version {}", mark.least_version);
  if (!mark.last_change.empty()) text += ", columns " + mark.last_change;
  text += ']';
  if (!RE2::Replace(&comment, pattern(), text)) comment += (comment.empty() ? "" : " ") + text;
  return comment;
}

}  // namespace widen::clickhouse
