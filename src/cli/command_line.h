#pragma once

namespace widen::cli {

/// Runs the command that the arguments name. Returns the exit code, or throws.
int dispatch(int argc, char** argv);

}  // namespace widen::cli
