widen_library(runtime widen_data)
