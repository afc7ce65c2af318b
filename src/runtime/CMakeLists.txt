widen_library(runtime widen_operators widen_formats Threads::Threads)
