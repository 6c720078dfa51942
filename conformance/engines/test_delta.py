"""What is peculiar to Delta targets: the limits of their engines, and partition columns that change."""

import pytest

import delta_limits
import engines
from harness import assert_rows, sql, sql_name


@pytest.mark.parametrize("probe", delta_limits.PROBES, ids=lambda probe: probe.name)
def test_the_engines_still_have_the_limits_that_xlate_assumes(spark, tmp_path, probe):
    probe.write(tmp_path)
    assert {engine for engine in engines.READERS["delta"] if not delta_limits.reads(engine, probe, str(tmp_path))} == probe.wrong


def test_an_empty_partition_value_ends_the_partitioning(xlate, spark, tmp_path):
    """Delta would read the empty string as null, so one commit restates every file without partitions."""
    table = tmp_path / "tbl"
    source, target = sql_name("iceberg", table), sql_name("delta", table)
    sql(f"CREATE TABLE {source} USING iceberg PARTITIONED BY (p) AS SELECT 1 AS id, 'a' AS p")
    xlate.ok("sync", table, "--to", "delta")
    sql(f"INSERT INTO {source} VALUES (2, '')")
    xlate.ok("sync", table, "--to", "delta")
    assert_rows("delta", table, [{"id": 1, "p": "a"}, {"id": 2, "p": ""}])
    assert sql(f"SELECT id FROM {target} WHERE p = ''") == [{"id": 2}]
