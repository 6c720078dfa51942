"""A target shares the source's files, so real writers and cleaners must refuse it."""

import deltalake
import pyarrow as pa
import pytest

from case import listing
from harness import assert_rows, sql, sql_name, unchecked_retention


@pytest.fixture
def source(replay):
    """A table with files that its targets do not name, which a cleaner would delete; and its rows."""
    history = replay("hudi_v9_cow_upserts")
    return history.table, history.finish().rows


def test_spark_refuses_to_change_a_delta_target(xlate, spark, source):
    table, rows = source
    target = sql_name("delta", xlate.ok("sync", table, "--to", "delta")["location"])
    before = listing(table)
    for statement in (f"INSERT INTO {target} SELECT * FROM {target}", f"DELETE FROM {target}", f"VACUUM {target} RETAIN 0 HOURS"):
        with unchecked_retention(), pytest.raises(Exception, match="xlateReadOnly"):
            sql(statement)
    assert listing(table).items() >= before.items()
    assert_rows("delta", table, rows)


def test_delta_rs_refuses_to_write_to_a_delta_target(xlate, source):
    table, rows = source
    xlate.ok("sync", table, "--to", "delta")
    before = listing(table)
    again = pa.table(deltalake.QueryBuilder().register("t", deltalake.DeltaTable(table)).execute("SELECT * FROM t").read_all())
    with pytest.raises(Exception, match="xlateReadOnly"):
        deltalake.write_deltalake(table, again, mode="append")
    assert listing(table).items() >= before.items()
    assert_rows("delta", table, rows, ["delta-rs"])


def test_delta_rs_refuses_to_vacuum_a_delta_target(xlate, source):
    table, _ = source
    xlate.ok("sync", table, "--to", "delta")
    before = listing(table)
    with pytest.raises(Exception, match="xlateReadOnly"):
        deltalake.DeltaTable(table).vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False, full=True)
    assert listing(table) == before


def test_spark_refuses_to_clean_an_iceberg_target(xlate, spark, source):
    table, _ = source
    target = sql_name("iceberg", xlate.ok("sync", table, "--to", "iceberg", "--history", "all")["location"])
    before = listing(table)
    for procedure in ("expire_snapshots", "remove_orphan_files"):
        with pytest.raises(Exception, match="GC is disabled"):
            sql(f"CALL {target.split('.')[0]}.system.{procedure}('{target}')")
    assert listing(table) == before
