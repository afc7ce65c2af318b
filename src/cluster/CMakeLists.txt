widen_library(cluster widen_upkeep widen_kafka)
