"""A chain of translations, over files whose ids the format in the middle does not know."""

from harness import assert_rows, sql, sql_name


def test_dropped_and_reordered_columns_to_delta_and_back(xlate, spark, tmp_path):
    table = tmp_path / "tbl"
    source = sql_name("iceberg", table)
    sql(f"CREATE TABLE {source} (id int, gone string, a string, b string) USING iceberg")
    sql(f"INSERT INTO {source} VALUES (1, 'secret', 'a1', 'b1')")
    sql(f"ALTER TABLE {source} DROP COLUMN gone")
    sql(f"ALTER TABLE {source} ALTER COLUMN b FIRST")
    sql(f"INSERT INTO {source} VALUES ('b2', 2, 'a2')")
    rows = [{"b": "b1", "id": 1, "a": "a1"}, {"b": "b2", "id": 2, "a": "a2"}]

    for origin, to in (("iceberg", "delta"), ("delta", "iceberg")):
        location = xlate.ok("sync", table, "--from", origin, "--to", to)["location"]
        assert_rows(to, location, rows)
        found = sql(f"SELECT * FROM {sql_name(to, location)} WHERE a = 'a1'")
        assert [list(row.items()) for row in found] == [list(rows[0].items())]
