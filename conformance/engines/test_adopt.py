"""Taking over from Apache XTable.

xtable-targets.tar.gz holds six cases of the corpus at their last step, with the targets that XTable wrote for them.
"""

import tarfile
from contextlib import ExitStack
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest
from pyiceberg.table import StaticTable

import case
from harness import REFUSED, assert_rows, open_table

# The source, the target's format, and where XTable put it, below the table.
ADOPTABLE = [
    ("delta_deletion_vectors_partitioned", "iceberg", ""),
    ("delta_no_stats", "iceberg", ""),
    ("delta_no_stats", "hudi", ""),
    ("hudi_v9_cow_upserts", "iceberg", ""),
    ("hudi_v9_cow_upserts", "delta", ""),
    ("hudi_v9_mor_upserts", "iceberg", ""),
    ("hudi_v9_mor_upserts", "delta", ""),
    ("iceberg_partitioned", "delta", ""),
    ("iceberg_partitioned", "hudi", "data"),
    ("iceberg_position_deletes_shared", "delta", ""),
]


@pytest.fixture
def translated(tmp_path):
    """Unpack a table with XTable's targets, at the absolute path that they name. Return it and its rows."""
    with ExitStack() as stack, tarfile.open(Path(__file__).with_name("xtable-targets.tar.gz")) as tar:

        def unpack(name):
            stack.enter_context(case.emptied(case.ROOT / name))
            tar.extractall(case.ROOT, [member for member in tar if member.name.split("/")[0] == name], filter="data")
            *_, (step, _) = case.unpack(case.TABLES / f"{name}.tar.gz", tmp_path / name)
            return case.ROOT / name / "tbl", step.rows

        yield unpack


def identity(format, location):
    """What catalogs and streams know a table by."""
    if format == "iceberg":
        table = StaticTable.from_metadata(str(location))
        return table.metadata.table_uuid, [table.schema().find_field(name).field_id for name in ("id", "region", "amount", "ts")]
    if format == "delta":
        return deltalake.DeltaTable(location).metadata().id
    return [line for line in (location / ".hoodie/hoodie.properties").read_text().splitlines() if line.startswith("hoodie.table.name=")]


def data_files(table):
    return {name: stat for name, stat in case.listing(table).items() if name.endswith(".parquet") and "_delta_log" not in name}


@pytest.mark.parametrize(("name", "to", "folder"), ADOPTABLE)
def test_adopt_in_place(xlate, translated, spark, name, to, folder):
    table, rows = translated(name)
    location = table / folder
    known_as, data = identity(to, location), data_files(table)

    assert xlate.ok("sync", table, "--to", to, "--adopt")["location"] == str(location)
    assert_rows(to, location, rows)
    assert identity(to, location) == known_as
    assert data_files(table).items() >= data.items()
    assert xlate.ok("sync", table, "--to", to)["status"] == "current"
    assert xlate("verify", table, "--to", to, "--deep").code == 0
    if to == "iceberg":
        adopted = StaticTable.from_metadata(str(location))
        assert adopted.properties["gc.enabled"] == "false" and adopted.location().endswith("/_xlate/iceberg")
    elif to == "delta":
        assert "xlateReadOnly" in (location / "_delta_log" / f"{deltalake.DeltaTable(location).version():020}.json").read_text()


@pytest.mark.parametrize(("name", "to", "engine"), [
    ("delta_deletion_vectors_partitioned", "iceberg", "pyiceberg"),
    ("iceberg_position_deletes_shared", "delta", "delta-rs"),
])
def test_adopting_takes_away_the_deleted_rows_that_xtable_shows(xlate, translated, name, to, engine):
    table, rows = translated(name)
    assert len(open_table(engine, to, table)(None)) > len(rows)
    xlate.ok("sync", table, "--to", to, "--adopt")
    assert_rows(to, table, rows, [engine])


@pytest.mark.parametrize("to", ["iceberg", "hudi"])
def test_an_adopted_target_follows_its_source(xlate, translated, spark, to):
    table, rows = translated("delta_no_stats")
    xlate.ok("sync", table, "--to", to, "--adopt")
    more = {"id": 99, "region": "eu", "amount": None, "ts": None}
    deltalake.write_deltalake(table, pa.Table.from_pylist([more], pa.schema(deltalake.DeltaTable(table).schema())), mode="append")
    assert xlate.ok("sync", table, "--to", to)["files_added"] == 1
    assert_rows(to, table, [*rows, more])


@pytest.mark.parametrize(("name", "to"), [
    ("hudi_v9_mor_upserts", "iceberg"),
    ("hudi_v9_mor_upserts", "delta"),
    ("iceberg_partitioned", "hudi"),
])
def test_rebuild_moves_the_old_metadata_aside(xlate, translated, spark, name, to):
    table, rows = translated(name)
    old = table / {"iceberg": "metadata", "delta": "_delta_log", "hudi": "data/.hoodie"}[to]
    contents = {file.read_bytes() for file in old.rglob("[!.]*") if file.is_file()}

    location = xlate.ok("sync", table, "--to", to, "--adopt", "--rebuild")["location"]
    assert location == str(table / "_xlate/iceberg" if to == "iceberg" else table)
    assert_rows(to, location, rows)
    assert {file.read_bytes() for file in (table / "_xlate").rglob("*") if file.is_file()} >= contents


@pytest.mark.parametrize(("name", "to", "flags", "cause"), [
    ("hudi_v9_cow_upserts", "delta", [], "--adopt"),
    ("delta_no_stats", "hudi", ["--rebuild"], "--adopt"),
    ("delta_deletion_vectors_partitioned", "hudi", ["--adopt"], "row-level deletes"),
    ("iceberg_position_deletes_shared", "hudi", ["--adopt", "--rebuild"], "row-level deletes"),
])
def test_a_refusal_leaves_xtables_target_alone(xlate, translated, name, to, flags, cause):
    table, _ = translated(name)
    before = case.listing(table)
    code, [result] = xlate("sync", table, "--to", to, *flags)
    assert code == REFUSED and cause in result["reason"]
    assert case.listing(table) == before


def test_xtables_own_configuration(xlate, translated, tmp_path):
    table, rows = translated("hudi_v9_cow_upserts")
    config = tmp_path / "datasets.yaml"
    config.write_text(f"""\
sourceFormat: HUDI
targetFormats:
  - DELTA
  - ICEBERG
datasets:
  - tableBasePath: file://{table}
    tableName: orders
    namespace: sales
    partitionSpec: region:VALUE
""")
    before = case.listing(table)
    assert xlate("sync", "--config", config, "--adopt", "--dry-run").code == 0
    assert case.listing(table) == before
    code, results = xlate("sync", "--config", config, "--adopt")
    assert code == 0 and xlate("verify", "--config", config, "--deep").code == 0
    assert sorted((r["name"], r["to"], r["location"]) for r in results) == [("sales.orders", to, str(table)) for to in ("delta", "iceberg")]
    assert_rows("delta", table, rows, ["duckdb", "delta-rs"])
    assert_rows("iceberg", table, rows, ["duckdb", "pyiceberg"])
