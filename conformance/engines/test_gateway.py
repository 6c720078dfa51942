"""Engines attach to `xlate serve`, with the lines of its status page, and nobody runs a sync."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import pytest

import engines
from daemons import running
from values import Row, canonical, difference


@dataclass
class Client:
    tables: Callable[[str], list[str]]
    rows: Callable[[str], list[Row]]
    write: Callable[[str], object]


def attach_spark(lines, request):
    spark = request.getfixturevalue("spark")
    exec(lines, {"spark": spark})
    return Client(
        lambda db: [row.tableName for row in spark.sql(f"SHOW TABLES IN xlate.{db}").collect()],
        lambda name: canonical(spark.table(f"xlate.{name}").collect()),
        lambda name: spark.sql(f"DROP TABLE xlate.{name}"),
    )


def attach_pyiceberg(lines, _):
    scope = {}
    exec(lines, scope)
    catalog = scope["catalog"]
    return Client(
        lambda db: [name[-1] for name in catalog.list_tables(db)],
        lambda name: canonical(catalog.load_table(name).scan().to_arrow().to_pylist()),
        catalog.drop_table,
    )


def attach_duckdb(lines, _):
    db = engines.connect_duckdb("avro", "httpfs", "iceberg")
    db.execute(lines)
    return Client(
        lambda schema: [row[2] for row in db.sql("SHOW ALL TABLES").fetchall() if row[:2] == ("xlate", schema)],
        lambda name: canonical(db.sql(f"FROM xlate.{name}").to_arrow_table().to_pylist()),
        lambda name: db.execute(f"DROP TABLE xlate.{name}"),
    )


ATTACH = {"Spark": attach_spark, "PyIceberg": attach_pyiceberg, "DuckDB": attach_duckdb}


def assert_step(client, name, step):
    assert step.rows and not difference(step.rows, client.rows(name), list(step.rows[0]))


@pytest.mark.parametrize("engine", [pytest.param("Spark", marks=pytest.mark.spark), "PyIceberg", "DuckDB"])
def test_an_engine_sees_every_step(engine, xlate, replay, tmp_path, request):
    trips, native, lists = replay("hudi_v9_mor_upserts"), replay("iceberg_position_deletes"), replay("hudi_v9_cow_old_lists")
    first = next(iter(trips))
    lists.finish()
    as_it_is = native.finish()
    tables = [
        {"name": "lake.trips", "source": str(trips.table), "to": "delta"},
        {"name": "lake.native", "source": str(native.table)},
        {"name": "refusals.lists", "source": str(lists.table), "for": ["spark", "duckdb", "pyiceberg"]},
    ]
    (tmp_path / "tables.yaml").write_text(json.dumps({"tables": tables}))

    with running(xlate, tmp_path, "serve", "--config", tmp_path / "tables.yaml") as gateway:
        client = ATTACH[engine](gateway.lines_for(engine), request)
        assert sorted(client.tables("lake")) == ["native", "trips"]

        assert_step(client, "lake.trips", first)
        for step in trips:
            assert_step(client, "lake.trips", step)
        assert len(gateway.events("synced")) > 3
        assert_step(client, "lake.native", as_it_is)

        with pytest.raises(Exception, match="refusals.lists is refused: .*list"):
            client.rows("refusals.lists")
        with pytest.raises(Exception, match="(?i)read-only|forbidden|not support"):
            client.write("lake.trips")
        assert_step(client, "lake.trips", step)
