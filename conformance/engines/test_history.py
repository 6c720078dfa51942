"""Time travel, tags and streaming reads through a target, in Spark."""

from datetime import datetime, timedelta

import pytest

import session
from harness import assert_rows, assert_same, sql, sql_name
from values import canonical

UTC = ("--source-timezone", "UTC")


def millis(time):
    return (datetime.fromisoformat(time) - datetime.fromisoformat("1970-01-01T00:00:00Z")) // timedelta(milliseconds=1)


def read(spark, format, location, option, value):
    """Read with an option. SQL's AS OF is not at hand, since Hudi's parser claims it for every format."""
    return canonical(session.read(spark, format, location, {option: str(value)}).collect())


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
    location = xlate.ok("sync", history.table, "--to", to, "--history", "all", *UTC)["location"]
    [info] = (info for info in xlate.ok("inspect", history.table)["targets"] if info["format"] == to)
    versions = {version["source_version"]: version["version"] for version in info["versions"]}

    assert [number for number, (_, source) in enumerate(steps, 1) if source["version"] in versions] == surviving
    for number in surviving:
        step, source = steps[number - 1]
        version, time = versions[source["version"]], source["time"]
        options = {
            "iceberg": {"snapshot-id": version, "as-of-timestamp": millis(time)},
            "delta": {"versionAsOf": version, "timestampAsOf": datetime.fromisoformat(time).isoformat(" ", "milliseconds")},
        }
        for option, value in options[to].items():
            assert_same(read(spark, to, location, option, value), step.rows, f"step {number}, {option}")


def stream(spark, format, location, options):
    """Return all the rows that a streaming read finds."""
    rows = []
    session.forget_delta_logs(spark)
    writer = spark.readStream.format(format).options(**options).load(location).writeStream
    query = writer.foreachBatch(lambda frame, _: rows.extend(frame.collect())).trigger(availableNow=True).start()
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
def test_a_stream_gets_just_the_appended_rows(xlate, replay, spark, name, to, start, appended):
    history = replay(name)
    history.advance(start)
    first = xlate.ok("sync", history.table, "--to", to)
    after_first = {"stream-from-timestamp": millis(first["source_time"]) + 1} if to == "iceberg" else {"startingVersion": 1}

    rows = history.advance().rows
    assert xlate.ok("sync", history.table, "--to", to)["files_added"] > 0
    found = stream(spark, to, first["location"], after_first)
    assert sorted(row["id"] for row in found) == list(appended)
    assert_same(found, [row for row in rows if row["id"] in appended])


def test_a_savepoint_becomes_a_tag_that_outlives_expiry(xlate, replay, spark):
    history = replay("hudi_v9_cow_restore")
    saved = history.advance()
    instant = xlate.ok("sync", history.table, "--to", "iceberg")["source_version"]
    assert history.advance().rows != saved.rows
    location = xlate.ok("sync", history.table, "--to", "iceberg", "--retain", "0s")["location"]
    [tag] = (ref["name"] for ref in sql(f"SELECT name FROM {sql_name('iceberg', location)}.refs WHERE type = 'TAG'"))
    assert instant in tag
    assert_same(read(spark, "iceberg", location, "tag", tag), saved.rows)


def test_a_target_can_show_a_tag_of_its_source(xlate, replay, spark):
    history = replay("iceberg_appends")
    rows = history.advance().rows
    source = sql_name("iceberg", history.table)
    sql(f"ALTER TABLE {source} CREATE TAG audited")
    sql(f"DELETE FROM {source}")
    assert_rows("delta", xlate.ok("sync", history.table, "--to", "delta", "--tag", "audited")["location"], rows)
