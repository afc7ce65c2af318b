#include <malloc.h>

#include <csignal>
#include <iostream>

#include "cli/command_line.h"
#include "cli/commands.h"
#include "data/error.h"
#include "data/log_output.h"

namespace {

using namespace widen::cli;

/// Batches come and go many times a second. Keeping their memory spares a page fault for each page.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

int fail(int exit_code, std::string_view message) {
  if (widen::log::uses_json()) {
    widen::log::write(widen::log::Level::Error, message);
  } else {
    std::cerr << message << '\n';
  }
  return exit_code;
}

}  // namespace

int main(int argc, char** argv) {
  keep_freed_memory();
  // A closed connection and a file at its size limit are errors to report, not reasons to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return dispatch(argc, argv);
  } catch (const widen::UsageError& error) {
    return fail(kExitUsage, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kExitFailed, "out of memory.\n  What was committed is safe. Run again with more memory.");
  } catch (const std::exception& error) {
    return fail(kExitFailed, error.what());
  }
}
