"""The right answer of a pipeline, as a batch query in DuckDB."""

import hashlib
import json
from pathlib import Path

from engines import BLACKHOLE, WORKLOAD, ask_duckdb, duckdb_command, run_widen
from measure import Cost, measure, say


def digest_query(query: str) -> str:
    """Reads every column of every row, in any order, and is cheaper than storing them."""
    return f"SELECT count(*), sum(hash(r)) FROM ({query}) r"


class Oracle:
    """`text` is some statements, then a query that starts a line with WITH. It reads files in `data`."""

    def __init__(self, text: str, data: Path) -> None:
        start = text.index("\nWITH ")
        self.settings, self.query, self.data = text[:start] + "\n", text[start:].rstrip("; \n"), data
        # Input files never change, so an answer is worked out once.
        self.answer_file = data / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.answer"

    @staticmethod
    def of(pipeline: str, data: Path) -> "Oracle":
        return Oracle((WORKLOAD / f"oracle/{pipeline}.sql").read_text(), data)

    def run(self, folder: Path) -> Cost:
        """`folder` has links to the files."""
        cost = measure(duckdb_command(self.settings + digest_query(self.query)), folder)
        self.answer_file.write_text((folder / "output.log").read_text())
        return cost

    def answer(self) -> object:
        if not self.answer_file.exists():
            answer = ask_duckdb(self.settings + digest_query(self.query), self.data)
            self.answer_file.write_text(json.dumps(answer))
        return json.loads(self.answer_file.read_text())

    def agrees_with(self, file: Path) -> bool:
        """Whether the rows of a CSV or JSON Lines file are the answer. It deletes the file."""
        described = ask_duckdb(f"{self.settings} SELECT * FROM (DESCRIBE {self.query})", self.data)
        columns = {column["column_name"]: column["column_type"] for column in described}
        rows = f"FROM read_ndjson('{file}', columns = {columns})"
        if file.suffix == ".csv":
            rows = f"FROM read_csv('{file}', columns = {columns}, auto_detect = false, nullstr = ['', '\\N'])"
        agrees = ask_duckdb(digest_query(rows), file.parent) == self.answer()
        file.unlink()
        say(f"  the rows {'equal' if agrees else 'DIFFER FROM'} the oracle's")
        return agrees

    def agrees_with_pipeline(self, sql: str, folder: Path) -> bool:
        """Runs it once more, into a file instead of `blackhole`."""
        file_target = "'connector' = 'filesystem', 'path' = 'result.csv', 'format' = 'csv'"
        run_widen(sql.replace(BLACKHOLE, file_target), folder)
        return self.agrees_with(folder / "result.csv")
