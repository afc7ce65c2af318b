widen_library(sql widen_data)
