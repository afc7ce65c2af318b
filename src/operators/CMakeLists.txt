widen_library(operators widen_plan widen_state absl::btree absl::flat_hash_map absl::inlined_vector)
