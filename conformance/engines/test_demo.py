"""The demo's query works when pasted."""

import subprocess

import engines
from harness import assert_same
from values import canonical


def test_the_printed_query_runs_in_duckdb(xlate, replay, tmp_path):
    printed = subprocess.run([xlate.path, "demo", tmp_path / "it's here"], check=True, capture_output=True, text=True).stdout
    query = printed.split("Query it in DuckDB:")[1]
    found = engines.connect_duckdb("avro", "iceberg").sql(query).to_arrow_table()
    assert_same(canonical(found.to_pylist()), replay("hudi_v9_mor_upserts").advance(3).rows)
    assert found.column_names == ["id", "region", "amount", "ts"]
