pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
    widen_library(file widen_runtime widen_formats PkgConfig::xxhash Threads::Threads)
