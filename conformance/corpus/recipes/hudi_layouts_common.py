"""Hudi histories about folders and timelines, which every table version must get right."""

from recipes.hudi_common import FLAT, MOR, NO_MDT, compaction, completed, typed, writer
from recipes.samples import orders
from record import Action, Recipe, Table, recipe

PARTITION = "hoodie.datasource.write.partitionpath.field"


def savepoint(procedure: str, index: int) -> Action:
    """Call a savepoint procedure on one of the completed writes."""
    def action(t: Table) -> None:
        instant = completed(t)[index].stem.split("_")[0]
        t.sql(f"CALL {procedure}(path => '$path', {'commit' if 'create' in procedure else 'instant'}_time => '{instant}')")
    return action


def layouts(version: int, release: str) -> list[Recipe]:
    def case(name: str, about: str, *steps: Action | list[Action], **options: str) -> Recipe:
        return recipe(f"hudi_v{version}_{name}", about, f"Hudi {release} on Spark 3.5", *steps, **options)

    by_text = writer(NO_MDT, {PARTITION: "p"})
    dropped = writer(NO_MDT, {PARTITION: "p,d,n", "hoodie.datasource.write.drop.partition.columns": "true",
                              "hoodie.datasource.write.partitionpath.urlencode": "true"})
    staying = writer(NO_MDT, {"hoodie.index.type": "GLOBAL_SIMPLE", "hoodie.simple.index.update.partition.path": "false"})
    mor, by_text_mor = writer(NO_MDT, FLAT, MOR), writer(NO_MDT, MOR, {PARTITION: "p"})
    unnamed = writer(NO_MDT, {PARTITION: "p", "hoodie.datasource.write.hive_style_partitioning": "false"})
    unescaped = "(1, 'a=b'), (2, '%2F'), (3, '100%'), (4, 'a b+'), (5, 'x/%41'), (6, 'p=q'), (7, 'NULL'), (8, 'u=v/w')"
    # Hudi shows a folder's value in place of the file's, which only some readers of Iceberg can do.
    return [
        case("cow_empty_partition_value", "Null and the empty string share a folder; the word default has its own.",
             by_text(typed("id int, p string", "(1, ''), (2, NULL), (3, 'default'), (4, 'a')")), iceberg="either"),
        case("mor_empty_partition_value", "The empty string as a partition value, in a base file and in a log.",
             by_text_mor(typed("id int, p string, n int", "(1, '', 0), (2, '', 0), (3, 'a', 0)")),
             by_text_mor(typed("id int, p string, n int", "(1, '', 1)")), iceberg="either" if version >= 8 else "exact"),
        case("cow_unescaped_partitions", "Partition values that look like escapes and field names, in folders that have neither.",
             unnamed(typed("id int, p string", unescaped)), iceberg="either"),
        case("cow_unescaped_hive_partitions", "Partition values that look like escapes and field names, in hive-style folders.",
             by_text(typed("id int, p string", unescaped)), iceberg="either"),
        case("cow_dropped_partition_types", "Three partition columns that are only in folder names: escaped, dated and numbered.",
             dropped(typed("id int, p string, d date, n int",
                           "(1, 'a/b', DATE'2024-01-15', 7), (2, NULL, DATE'1999-12-31', -1), (3, 'x y', DATE'2024-01-15', 0)"))),
        case("cow_stranded_row", "A global index updates a row in its old folder, though its partition value changed.",
             staying(orders(1, 3)), staying(f"SELECT id, 'eu' AS region, amount, ts FROM ({orders(1, 1)})"), iceberg="either"),
        case("mor_restore", "A restore takes back a compaction, and log blocks on both sides of it.",
             [mor(orders(1, 4)), mor(orders(1, 1, "0")), "SET hoodie.metadata.enable=false", savepoint("create_savepoint", 1)],
             [mor(orders(2, 2, "0")), *compaction("run"), mor(orders(3, 3, "0"))], savepoint("rollback_to_savepoint", 1)),
    ]
