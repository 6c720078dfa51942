"""Follow a Delta target from its first sync to an ordinary table, with real engines reading and writing.

Usage: check_delta_target.py XLATE
"""

import shutil
import subprocess
import sys

import deltalake
import pyarrow as pa

import engines
import session
from case import ROOT

HOME = ROOT / "delta_target"
TABLE = HOME / "tbl"
SOURCE, TARGET = "ice.delta_target.tbl", f"delta.`{TABLE}`"


def xlate(command: str, *flags: str) -> None:
    subprocess.run([sys.argv[1], command, str(TABLE), "--to", "delta", *flags], check=True, stdout=subprocess.DEVNULL)


def sql(query: str) -> list:
    spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    return spark.sql(query).collect()


def ids(table: str) -> list[int]:
    return sorted(row.id for row in sql(f"SELECT id FROM {table}"))


def check(step: str, want: list[int]) -> None:
    assert ids(TARGET) == want, f"{step}: spark"
    for engine in ("duckdb", "delta-rs"):
        assert sorted(row["id"] for row in engines.OPEN[engine]("delta", str(TABLE))(None)) == want, f"{step}: {engine}"
    print("ok", step, flush=True)


def refuses(query: str) -> bool:
    try:
        sql(query)
    except Exception as error:
        return "xlateReadOnly" in str(error)
    return False


shutil.rmtree(HOME, ignore_errors=True)
spark = session.start(["delta", "iceberg"])
spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
spark.conf.set("spark.sql.sources.parallelPartitionDiscovery.parallelism", "1")

sql(f"CREATE TABLE {SOURCE} (id bigint NOT NULL, p string) USING iceberg PARTITIONED BY (p) "
    "TBLPROPERTIES ('write.delete.mode'='merge-on-read')")
sql(f"INSERT INTO {SOURCE} SELECT id, 'a' FROM range(3000)")
xlate("sync")
sql(f"DELETE FROM {SOURCE} WHERE id % 3 = 0")
first, second = (row.committed_at for row in sql(f"SELECT committed_at FROM {SOURCE}.snapshots ORDER BY 1"))
xlate("sync")
rows = ids(SOURCE)
assert list(TABLE.glob("_xlate/delta/files/deletion_vector_*.bin"))
check("a vector in a file", rows)
assert len(ids(f"{TARGET} TIMESTAMP AS OF '{first}'")) == 3000 and ids(f"{TARGET} TIMESTAMP AS OF '{second}'") == rows
print("ok time travel by the source's times")

assert refuses(f"INSERT INTO {TARGET} VALUES (-1, 'a')") and refuses(f"VACUUM {TARGET} RETAIN 0 HOURS")
print("ok the guard")

sql(f"INSERT INTO {SOURCE} VALUES (3000, '')")
xlate("sync")
rows.append(3000)
assert list(TABLE.glob("_delta_log/*.checkpoint.parquet")) and ids(f"{TARGET} WHERE p = ''") == [3000]
check("new partition columns, from a checkpoint", rows)

xlate("cutover", "--yes")
sql(f"VACUUM {TARGET}")
xlate("cutover", "--undo", "--yes")
assert ids(SOURCE) == rows
check("a cutover undone after VACUUM", rows)

xlate("cutover", "--yes")
sql(f"INSERT INTO {TARGET} VALUES (3001, 'b')")
xlate("cutover", "--finalize", "--yes")
sql(f"DELETE FROM {TARGET} WHERE id > 10 AND id < 3000")
sql(f"UPDATE {TARGET} SET id = 3002 WHERE id = 3001")
sql(f"OPTIMIZE {TARGET}")
sql(f"VACUUM {TARGET} RETAIN 0 HOURS")
schema = pa.schema([pa.field("id", pa.int64(), nullable=False), ("p", pa.string())])
deltalake.write_deltalake(TABLE, pa.table([[3003], ["c"]], schema=schema), mode="append")
check("an ordinary table", [i for i in rows if i <= 10] + [3000, 3002, 3003])
