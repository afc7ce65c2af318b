#include "cli/check/problems.h"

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
    add(name,
        error.what() +
            std::string(
                "\n  Start the server, or mend its host and port in the file. A run would wait for it."),
        kExitFailed);
    return Outcome::Unreachable;
  } catch (const std::exception& error) {
    add(name, error.what(), kExitFailed);
  }
  return Outcome::Failed;
}

Problems::Outcome Problems::check(const std::string& name, const std::function<void()>& test) {
  const Outcome outcome = attempt(name, test);
  if (outcome == Outcome::Passed) log::info("{} is ready", name);
  return outcome;
}

void Problems::add(const std::string& name, const std::string& message, int exit_code) {
  exit_code_ = std::max(exit_code_, exit_code);
  if (told_.insert(message).second)
    log::write(log::Level::Error, name.empty() ? message : name + ": " + message);
}

}  // namespace widen::cli
