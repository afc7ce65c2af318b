"""Runs one statement as clickhouse-local would. usage: clickhouse_local.py LIBCHDB STATEMENT"""

import ctypes
import os
import sys

from harness.clickhouse_serve import load_engine

if __name__ == "__main__":
    library, statement = sys.argv[1:]
    arguments = [b"clickhouse", b"--query", os.fsencode(statement)]
    load_engine(library).chdb_query_cmdline(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments))
