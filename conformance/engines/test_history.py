"""Time travel, tags and streaming reads through a target, in Spark."""

from datetime import datetime

import pytest

import session
from harness import assert_rows, assert_same, sql, sql_name
from values import canonical

UTC = ("--source-timezone", "UTC")


@pytest.mark.parametrize("backfill", [False, True], ids=["following", "backfilled"])
@pytest.mark.parametrize(("name", "to", "surviving"), [
    ("delta_deletion_vectors", "iceberg", [1, 2, 3, 4]),
    ("delta_add_columns", "iceberg", [1, 2, 3]),
    ("iceberg_position_deletes", "delta", [1, 2, 3, 4]),
    ("iceberg_maintenance", "delta", [2]),
    ("hudi_v9_mor_upserts", "iceberg", [1, 2, 3, 4, 5]),
    ("hudi_v9_mor_upserts", "delta", [1, 2, 3, 4, 5]),
    ("hudi_v9_cow_archived", "iceberg", [2, 3]),
    ("hudi_v9_cow_archived", "delta", [2, 3]),
])
def test_time_travel(xlate, replay, spark, name, to, surviving, backfill):
    history, steps = replay(name), []
    for step in history:
        steps.append((step, xlate.ok("inspect", history.table, *UTC)))
        if not backfill:
            xlate.ok("sync", history.table, "--to", to, *UTC)
    target = sql_name(to, xlate.ok("sync", history.table, "--to", to, "--history", "all", *UTC)["location"])
    [info] = (info for info in xlate.ok("inspect", history.table)["targets"] if info["format"] == to)
    versions = {version["source_version"]: version["version"] for version in info["versions"]}

    assert [number for number, (_, source) in enumerate(steps, 1) if source["version"] in versions] == surviving
    for number in surviving:
        step, source = steps[number - 1]
        time = datetime.fromisoformat(source["time"]).isoformat(sep=" ", timespec="milliseconds")
        for clause in (f"VERSION AS OF {versions[source['version']]}", f"TIMESTAMP AS OF '{time}'"):
            assert_same(sql(f"SELECT * FROM {target} {clause}"), step.rows, f"step {number}, {clause}")


def drain(spark, format, location, checkpoint):
    """Return the rows that a stream finds since it last stopped."""
    rows = []
    session.forget_delta_logs(spark)
    stream = spark.readStream.format(format).load(location).writeStream.option("checkpointLocation", str(checkpoint))
    query = stream.foreachBatch(lambda frame, _: rows.extend(frame.collect())).trigger(availableNow=True).start()
    assert query.awaitTermination(300)
    return canonical(rows)


@pytest.mark.parametrize(("name", "to", "start", "appended"), [
    ("delta_appends", "iceberg", 1, range(7, 13)),
    ("iceberg_appends", "delta", 1, range(7, 13)),
    ("hudi_v9_cow_no_meta_fields", "iceberg", 1, range(4, 7)),
    ("hudi_v9_cow_no_meta_fields", "delta", 1, range(4, 7)),
    # The fourth step of these is a compaction.
    ("delta_deletion_vectors", "iceberg", 3, []),
    ("iceberg_position_deletes", "delta", 3, []),
    ("hudi_v9_mor_upserts", "iceberg", 3, []),
    ("hudi_v9_mor_upserts", "delta", 3, []),
])
def test_a_stream_gets_just_the_appended_rows(xlate, replay, spark, tmp_path, name, to, start, appended):
    history = replay(name)
    history.advance(start)
    location = xlate.ok("sync", history.table, "--to", to)["location"]
    assert drain(spark, to, location, tmp_path / "stream")

    rows = history.advance().rows
    assert xlate.ok("sync", history.table, "--to", to)["files_added"] > 0
    found = drain(spark, to, location, tmp_path / "stream")
    assert sorted(row["id"] for row in found) == list(appended)
    assert_same(found, [row for row in rows if row["id"] in appended])


def test_a_savepoint_becomes_a_tag_that_outlives_expiry(xlate, replay, spark):
    history = replay("hudi_v9_cow_restore")
    saved = history.advance()
    instant = xlate.ok("sync", history.table, "--to", "iceberg")["source_version"]
    assert history.advance().rows != saved.rows
    target = sql_name("iceberg", xlate.ok("sync", history.table, "--to", "iceberg", "--retain", "0s")["location"])
    [tag] = (ref["name"] for ref in sql(f"SELECT name FROM {target}.refs WHERE type = 'TAG'"))
    assert instant in tag
    assert_same(sql(f"SELECT * FROM {target} VERSION AS OF '{tag}'"), saved.rows)


def test_a_target_can_show_a_tag_of_its_source(xlate, replay, spark):
    history = replay("iceberg_appends")
    rows = history.advance().rows
    source = sql_name("iceberg", history.table)
    sql(f"ALTER TABLE {source} CREATE TAG audited")
    sql(f"DELETE FROM {source}")
    assert_rows("delta", xlate.ok("sync", history.table, "--to", "delta", "--tag", "audited")["location"], rows)
