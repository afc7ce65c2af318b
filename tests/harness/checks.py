"""Assertions about tables."""

import re
import time
from collections import Counter

WITH_FRACTION = re.compile(r"-?\d+\.\d+|(\d{4}-\d\d-\d\d |-?\d?)\d\d:\d\d:\d\d\.\d+")


class QueryError(Exception):
    """A server refused a test's query, perhaps because the table is not there yet."""


def eventually(check, seconds=30, pause=0.05):
    """Calls `check` until it neither raises nor returns False, and returns its result."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result is not False, f"still false after {seconds} s"
            return result
        except (AssertionError, QueryError, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(pause)


def cell(value):
    """One spelling for a value, whichever engine printed it: 9.90, "9.9" and 9.9 are the same."""
    if value is None:
        return None
    text = str(int(value) if isinstance(value, bool) else value)
    return text.rstrip("0").rstrip(".") if WITH_FRACTION.fullmatch(text) else text


def same_rows(got, wanted):
    """Asserts that both have the same rows, each as often, in any order."""
    got, wanted = (Counter(tuple(map(cell, row)) for row in rows) for rows in (got, wanted))
    missing, extra = list((wanted - got).elements()), list((got - wanted).elements())
    if missing or extra:
        raise AssertionError(
            f"{len(missing)} of {wanted.total()} rows are missing: {missing[:5]}\n"
            f"{len(extra)} are extra: {extra[:5]}"
        )
