"""State folders of each format, which every later widen must open. `python -m states` adds one."""
