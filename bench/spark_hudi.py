#!/usr/bin/env python3
"""Have Spark write a merge-on-read Hudi table with 1% of its rows updated, or compact it.

    spark_hudi.py write DIR [--rows N]
    spark_hudi.py compact DIR

Compacting prints the seconds that it took in a session that had already started.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

ENGINES = Path(os.environ.get("XLATE_ENGINES", Path.home() / ".cache/xlate-engines"))
PARTITIONS = 10
OPTIONS = {
    "hoodie.table.name": "bench",
    "hoodie.datasource.write.table.type": "MERGE_ON_READ",
    "hoodie.datasource.write.recordkey.field": "id",
    "hoodie.datasource.write.precombine.field": "version",
    "hoodie.datasource.write.partitionpath.field": "part",
    "hoodie.datasource.write.hive_style_partitioning": "true",
    "hoodie.parquet.small.file.limit": "0",
    "hoodie.metadata.enable": "false",
    "hoodie.embed.timeline.server": "false",
}


def session(warehouse: str) -> SparkSession:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    builder = SparkSession.builder.config(
        map={
            "spark.master": "local[*]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "4g",
            "spark.driver.extraClassPath": str(ENGINES / "jars/hudi-spark3.5-bundle_2.12-1.1.1.jar"),
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
            "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
            "spark.sql.shuffle.partitions": str(PARTITIONS),
            "spark.sql.warehouse.dir": warehouse,
        }
    )
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


def write(spark: SparkSession, root: Path, rows: int) -> None:
    def every(step: int, version: int) -> DataFrame:
        part = f"concat('p', id div {-(-rows // PARTITIONS)}) AS part"
        return spark.range(0, rows, step, PARTITIONS).selectExpr("id", f"{version}L AS version", f"rand({version}) AS amount", part)

    for frame, operation in ((every(1, 1), "bulk_insert"), (every(100, 2), "upsert")):
        options = OPTIONS | {"hoodie.datasource.write.operation": operation}
        frame.write.format("hudi").options(**options).mode("append").save(str(root))


def compact(spark: SparkSession, root: Path) -> float:
    before = len(list(root.glob("part=*/*.parquet")))
    for setting in ("compact.inline.max.delta.commits=1", "metadata.enable=false", "embed.timeline.server=false"):
        spark.sql(f"SET hoodie.{setting}")
    start = time.perf_counter()
    spark.sql(f"CALL run_compaction(op => 'run', path => '{root}')").collect()
    seconds = time.perf_counter() - start
    if len(list(root.glob("part=*/*.parquet"))) == before:
        sys.exit(f"Spark compacted nothing in {root}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["write", "compact"])
    parser.add_argument("dir", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as warehouse:
        spark = session(warehouse)
        if args.action == "write":
            write(spark, args.dir.resolve(), args.rows)
        else:
            print(f"{compact(spark, args.dir.resolve()):.2f}")
        spark.stop()


if __name__ == "__main__":
    main()
