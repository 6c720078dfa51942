"""Fixtures for the tests that need real engines. $XLATE names the binary."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

import case
import engines
from harness import History, Xlate


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker("spark")


@pytest.fixture(scope="session")
def xlate() -> Xlate:
    if "XLATE" not in os.environ:
        pytest.exit("set XLATE to the binary, built with: go build ./cmd/xlate", pytest.ExitCode.USAGE_ERROR)
    return Xlate(os.path.abspath(os.environ["XLATE"]))


@pytest.fixture(scope="session")
def spark() -> SparkSession:
    """The one Spark, with all three formats."""
    spark = engines.spark_session()
    spark.conf.set("spark.sql.sources.parallelPartitionDiscovery.parallelism", "1")  # VACUUM would run 10,000 tasks
    return spark


@pytest.fixture
def replay(tmp_path: Path) -> Iterator[Callable[[str], History]]:
    """Open a case by name. Its table is in tmp_path, unless its metadata holds absolute paths."""
    with ExitStack() as stack:

        def open_case(name: str) -> History:
            archive = case.TABLES / f"{name}.tar.gz"
            about, home = case.load(archive), tmp_path / name
            if about.format == "iceberg" or "clone" in name:
                home = about.home
                stack.enter_context(case.emptied(home))
            return History(about, home / "tbl", (step for step, _ in case.unpack(archive, home)))

        yield open_case
