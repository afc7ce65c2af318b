#include "cli/check/problems.h"

#include <absl/strings/str_join.h>

#include <span>

#include "data/error.h"
#include "data/log.h"

namespace widen::cli {

Problems::Outcome Problems::attempt(const std::string& name, const std::function<void()>& test) {
  try {
    test();
    return Outcome::Passed;
  } catch (const UsageError& error) {
    add("", error.what(), kExitUsage);  // it names its line
  } catch (const Unavailable& error) {
    const char* fix = "Start the server, or mend its host and port in the file. A run would wait for it.";
    add(name, fmt::format("{}\n  {}", error.what(), fix), kExitFailed);
    return Outcome::Unreachable;
  } catch (const std::exception& error) {
    add(name, error.what(), kExitFailed);
  }
  return Outcome::Failed;
}

void Problems::check(const std::string& name, const std::function<void()>& test) {
  if (attempt(name, test) == Outcome::Passed) log::info("{}: ready", name);
}

void Problems::check(const std::vector<std::string>& tables, Source& source) {
  constexpr size_t kMostNamed = 4;
  const size_t named = std::min(tables.size(), kMostNamed);
  std::string name = absl::StrJoin(std::span(tables).first(named), ", ");
  if (tables.size() > named) name += fmt::format(" and {} more", tables.size() - named);
  check(name, [&] { source.check(); });
}

void Problems::add(const std::string& name, const std::string& message, int exit_code) {
  exit_code_ = std::max(exit_code_, exit_code);
  if (told_.insert(message).second)
    log::write(log::Level::Error, name.empty() ? message : name + ": " + message);
}

}  // namespace widen::cli
