"""What the tests share: the binary, a case's history, and a check of rows in every engine."""

import json
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, Row

import engines
from case import Case, Step
from values import canonical, difference

REFUSED = 4  # xlate's exit code
Result = dict[str, Any]


class Run(NamedTuple):
    code: int
    lines: list[Result]


@dataclass
class Xlate:
    """The binary under test."""

    path: str

    def __call__(self, *args: object) -> Run:
        """Run a command with --json."""
        done = subprocess.run([self.path, *map(str, args), "--json"], stdout=subprocess.PIPE, text=True, timeout=300)
        return Run(done.returncode, [json.loads(line) for line in done.stdout.splitlines()])

    def ok(self, *args: object) -> Result:
        """Run a command that must succeed with one line."""
        code, lines = self(*args)
        assert code == 0 and len(lines) == 1, f"exit {code}: {lines}"
        return lines[0]


@dataclass
class History:
    """A case of the corpus. Iterating applies the steps that are left, one at a time."""

    case: Case
    table: Path
    steps: Iterator[Step]

    def __iter__(self) -> Iterator[Step]:
        return self.steps

    def finish(self) -> Step:
        """Apply the steps that are left, and return the last."""
        return list(self.steps)[-1]


def sql(statement: str) -> list[Row]:
    """Run a statement in Spark, which would otherwise remember Delta logs that xlate has since written to."""
    spark: Any = engines.spark_session("1.1.1")
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    return list(spark.sql(statement).collect())


def assert_frame(frame: DataFrame, step: Step) -> None:
    """Check that a frame holds the rows recorded at a step."""
    assert not difference(step.rows, canonical(frame.collect()), [f["name"] for f in step.schema["fields"]])


def assert_rows(format: str, location: object, rows: list[dict[str, Any]], readers: Iterable[str] = ()) -> None:
    """Check a table's rows in the given engines, or else in all that read its format."""
    assert rows, "a check of no rows would pass for any columns"
    for engine in readers or engines.READERS[format]:
        if engine == "spark":
            query = engines.open_spark(engines.spark_frame(format, str(location), "1.1.1"))
        else:
            query = engines.OPEN[engine](format, str(location))
        problem = difference(rows, query(None), list(rows[0]))
        assert not problem, f"{format} in {engine}: {problem}"
