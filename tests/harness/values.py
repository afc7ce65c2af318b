"""Awkward values of every type, for tests that write them to a target and read them back."""

OF_EVERY_TYPE = [
    ("BOOLEAN", "true"),
    ("TINYINT", "-128"),
    ("BIGINT", "-9223372036854775808"),
    ("FLOAT", "16777215"),
    ("FLOAT", "0.1"),
    ("DOUBLE", "0.30000000000000004"),
    ("DECIMAL(38, 10)", "-1234567890123456789012345678.0123456789"),
    ("DECIMAL(6, 2)", "0.1"),
    ("STRING", "😀 \0 \\ ' \n "),
    ("STRING", ""),
    ("BYTES", "\0'"),
    ("DATE", "9999-12-31"),
    ("TIME(3)", "23:59:59.999"),
    ("TIMESTAMP(6)", "1000-01-01 00:00:00.000001"),
    ("TIMESTAMP_LTZ(3)", "2024-10-27 01:30:00.001Z"),
]


def cast_to_types():
    """A query of the table `src`, whose columns c0, c1, ... hold the texts."""
    casts = (f"CAST(c{i} AS {sql_type}) AS c{i}" for i, (sql_type, _) in enumerate(OF_EVERY_TYPE))
    return f"SELECT id, {', '.join(casts)} FROM src"
