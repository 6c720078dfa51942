"""Hudi histories about folders and timelines, written by Hudi 1.1."""

from recipes.hudi_common import FLAT, MOR, NO_MDT, typed, writer
from recipes.hudi_layouts_common import PARTITION, layouts
from recipes.samples import orders
from record import Action, Recipe, recipe

SESSION = {"formats": ["hudi"], "hudi": "1.1.1"}


def case(name: str, about: str, *steps: Action | list[Action], **options: str) -> Recipe:
    return recipe("hudi_" + name, about, "Hudi 1.1.1 on Spark 3.5", *steps, **options)


custom = writer(NO_MDT, {
    PARTITION: "region:SIMPLE,ts:TIMESTAMP", "hoodie.datasource.write.keygenerator.class": "org.apache.hudi.keygen.CustomKeyGenerator",
    "hoodie.keygen.timebased.timestamp.type": "SCALAR", "hoodie.keygen.timebased.timestamp.scalar.time.unit": "MICROSECONDS",
    "hoodie.keygen.timebased.output.dateformat": "yyyy-MM-dd", "hoodie.keygen.timebased.timezone": "UTC"})
by_member = writer(NO_MDT, {PARTITION: "s.p"})
old, new = writer(NO_MDT, MOR, {"hoodie.write.table.version": "6"}), writer(NO_MDT, MOR)
tidy = writer(NO_MDT, MOR, {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "2",
                            "hoodie.cleaner.commits.retained": "1", "hoodie.keep.min.commits": "2", "hoodie.keep.max.commits": "3"})
plain = writer(NO_MDT, FLAT, {"hoodie.parquet.small.file.limit": "0"})
evolving = writer(NO_MDT, FLAT, {"hoodie.parquet.small.file.limit": "0", "hoodie.schema.on.read.enable": "true"})

RECIPES = [
    *layouts(9, "1.1.1"),
    case("v9_cow_nested_partition", "The partition field is a member of a struct.",
         by_member(typed("id int, s struct<p: string, n: int>", "(1, ('a', 1)), (2, ('b', 2)), (3, ('b', 3))"))),
    case("v9_cow_custom_keys", "One folder level is a column's value, and the next is a timestamp's day in UTC.",
         [custom(orders(1, 8)), lambda t: t.casts.update(ts="timestamp")]),
    case("v9_mor_upgraded", "A table with live logs is upgraded from version 6.",
         [old(orders(1, 6)), old(orders(1, 2, "0"))], new(orders(2, 3, "9"))),
    case("v9_mor_archived", "Compaction, cleaning and archival of a merge-on-read table.",
         [tidy(orders(1, 6)), tidy(orders(1, 2, "0"))], [tidy(orders(3, 3, str(i))) for i in range(3)], tidy(orders(1, 1, "7"))),
    case("v9_cow_late_schema_on_read", "Schema on read is turned on later: a nested rename, then a column dropped and added again.",
         plain(typed("id int, a string, s struct<x: int, y: int>", "(1, 'old', (1, 2))")),
         ["SET hoodie.schema.on.read.enable=true", "SET hoodie.metadata.enable=false",
          "SET hoodie.datasource.write.schema.allow.auto.evolution.column.drop=true",
          "CREATE TABLE $t USING hudi LOCATION '$path'", "ALTER TABLE $t RENAME COLUMN s.x TO z"],
         ["ALTER TABLE $t DROP COLUMN a", "ALTER TABLE $t ADD COLUMNS (a string)",
          evolving(typed("id int, s struct<z: int, y: int>, a string", "(2, (3, 4), 'new')"), "insert")],
         delta="either:2,3", iceberg="either:3"),
]
