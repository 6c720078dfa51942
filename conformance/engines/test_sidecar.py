"""Hudi's own commit callback wakes `xlate watch`, whose next poll is an hour away."""

from daemons import TOKEN, running
from harness import assert_rows


def test_hudis_callback_wakes_the_sidecar(xlate, spark, tmp_path):
    table = tmp_path / "trips"
    with running(xlate, tmp_path, "watch", table, "--to", "iceberg,delta", "--interval", "1h") as sidecar:

        def upsert(values, hook):
            options = {
                "hoodie.table.name": "not_the_folders_name",
                "hoodie.datasource.write.table.type": "MERGE_ON_READ",
                "hoodie.datasource.write.recordkey.field": "id",
                "hoodie.datasource.write.precombine.field": "id",
                "hoodie.metadata.enable": "false",
                "hoodie.embed.timeline.server": "false",
                "hoodie.write.commit.callback.on": "true",
                "hoodie.write.commit.callback.http.url": sidecar.url + hook,
                "hoodie.write.commit.callback.http.api.key": TOKEN,
            }
            frame = spark.sql(f"SELECT * FROM VALUES {values} AS t(id, city)")
            frame.write.format("hudi").options(**options).mode("append").save(f"file://{table}")

        # With wait, the targets hold the commit by the time that the write returns.
        upsert("(1, 'Oslo'), (2, 'Lima')", "/sync?wait=true")
        assert len(sidecar.events("synced")) == 2
        assert_rows("delta", table, [{"id": 1, "city": "Oslo"}, {"id": 2, "city": "Lima"}], ["duckdb"])

        upsert("(2, 'Pune')", "/sync")
        sidecar.wait_for(lambda: len(sidecar.events("synced")) == 4)
        rows = [{"id": 1, "city": "Oslo"}, {"id": 2, "city": "Pune"}]
        assert_rows("iceberg", table / "_xlate/iceberg", rows, ["duckdb", "pyiceberg"])
        assert_rows("delta", table, rows, ["duckdb"])

        exec(sidecar.lines_for("Spark"), {"spark": spark})
        exec(sidecar.lines_for("PyIceberg"), {})
