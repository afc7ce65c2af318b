widen_library(plan widen_expr widen_sql)
