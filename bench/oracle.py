"""The right answer of each pipeline, as a batch query in DuckDB."""

from pathlib import Path

from engines import WORKLOAD, ask_duckdb, duckdb_command
from measure import Cost, measure


def digest_query(query: str) -> str:
    """Reads every column of every row, in any order, and is cheaper than storing them."""
    return f"SELECT count(*), sum(hash(r)) FROM ({query}) r"


class Oracle:
    def __init__(self, pipeline: str, folder: Path) -> None:
        text = (WORKLOAD / f"oracle/{pipeline}.sql").read_text().rstrip("; \n")
        start = text.index("\nWITH ")
        self.settings, self.query, self.folder = text[:start] + "\n", text[start:], folder

    def run(self) -> Cost:
        return measure(duckdb_command(self.settings + digest_query(self.query)), self.folder)

    def agrees_with(self, file: Path) -> bool:
        """Whether the rows of a CSV or JSON Lines file are the answer. It deletes the file."""
        described = ask_duckdb(f"SELECT * FROM (DESCRIBE {self.query})", self.folder)
        columns = {column["column_name"]: column["column_type"] for column in described}
        rows = f"FROM read_ndjson('{file}', columns = {columns})"
        if file.suffix == ".csv":
            rows = f"FROM read_csv('{file}', columns = {columns}, auto_detect = false, nullstr = ['', '\\N'])"
        got = ask_duckdb(digest_query(rows), self.folder)
        file.unlink()
        return got == ask_duckdb(self.settings + digest_query(self.query), self.folder)
