"""Hudi histories that pin down how log records merge: each payload, log compaction, overlapping writers."""

import itertools
import random
from typing import Any

from recipes.hudi_common import FLAT, MOR, NO_MDT, finish_late, hold_back, typed, writer
from recipes.samples import orders
from record import Action, Recipe, recipe

PAYLOADS = {
    "overwrite": "OverwriteWithLatestAvroPayload", "default": "DefaultHoodieRecordPayload", "event_time": "EventTimeAvroPayload",
    "non_defaults": "OverwriteNonDefaultsWithLatestAvroPayload", "partial": "PartialUpdateAvroPayload", "dms": "AWSDmsAvroPayload",
    "mysql": "debezium.MySqlDebeziumAvroPayload", "postgres": "debezium.PostgresDebeziumAvroPayload",
    "first_value": "FirstValueAvroPayload",
}
# For change-data payloads: the ordering column, and the columns that they read, made from n and gone.
DEBEZIUM_OPERATION = "if(gone, 'd', 'u') AS _change_operation_type"
CHANGE_COLUMNS = {
    "dms": ("n", "if(gone, 'D', 'U') AS Op"),
    "mysql": ("_event_seq", f"{DEBEZIUM_OPERATION}, concat('00001.', n) AS _event_seq, '00001' AS _event_bin_file, n AS _event_pos"),
    "postgres": ("_event_lsn", f"{DEBEZIUM_OPERATION}, n AS _event_lsn"),
}
# Ordering columns of other types, made from n. The decimal is negative for a stale change.
ORDERINGS = {"string": "concat('v', 100 + n)", "decimal": "CAST(n - 10 AS decimal(9,2))",
             "timestamp": "timestamp_seconds(n)", "date": "date_from_unix_date(int(n))"}
# With one bucket, new keys go to the logs too, and blocks carry no row positions.
ONE_BUCKET = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "1"}
NO_SERVICES = {"hoodie.clean.automatic": "false", "hoodie.compact.inline.max.delta.commits": "100"}

Change = tuple[str, int] | None
CHANGES: list[Change] = [None, *itertools.product(("full", "sparse", "gone"), (5, 10, 15))]


def payload_steps(payload: str, *settings: dict[str, str], ordered_by: str = "", hard_deletes: bool = True) -> list[list[Action]]:
    """Give each key another history: every pair of changes, with and without a delete between, then a third.

    A change is a full row, a row with gaps, or a delete marker, and is older than, as old as, or newer than the base row.
    """
    ordering, extra = CHANGE_COLUMNS.get(payload, ("n", "gone AS _hoodie_is_deleted"))
    if ordered_by:
        ordering, extra = "o", f"{extra}, {ordered_by} AS o"
    write = writer(NO_MDT, FLAT, MOR, NO_SERVICES, {
        "hoodie.datasource.write.payload.class": "org.apache.hudi.common.model." + PAYLOADS[payload],
        "hoodie.datasource.write.precombine.field": ordering, "hoodie.payload.ordering.field": ordering}, *settings)
    gap = "'__debezium_unavailable_value'" if payload == "postgres" else "NULL"
    histories = list(itertools.product(CHANGES, (False, True), CHANGES))
    chance = random.Random(0)

    def rows(number: int, changes: list[Change]) -> str:
        values = []
        for key, change in enumerate(changes):
            if change:
                kind, n = change
                cells = [gap if kind == "sparse" and column == number % 2 else f"'{number}'" for column in range(2)]
                values.append(f"({key}, {n}, {', '.join(cells)}, {kind == 'gone'})")
        table = typed("id int, n bigint, a string, b string, gone boolean", ", ".join(values))
        return f"SELECT id, n, a, b, {extra} FROM ({table})"

    def with_new_keys(changes: list[Change]) -> list[Change]:
        return changes + chance.choices(CHANGES, k=20)

    delete = write(rows(0, [("full", 10) if deleted else None for _, deleted, _ in histories]), "delete")
    return [
        [write(rows(0, [("full", 10)] * len(histories))), write(rows(1, with_new_keys([first for first, _, _ in histories])))],
        [*([delete] if hard_deletes else []), write(rows(2, with_new_keys([second for _, _, second in histories])))],
        [write(rows(3, with_new_keys(chance.choices(CHANGES, k=len(histories)))))],
    ]


def merging(version: int, release: str, payloads: str) -> list[Recipe]:
    def case(name: str, about: str, *steps: Any, **options: str) -> Recipe:
        return recipe(f"hudi_v{version}_mor_{name}", about, f"Hudi {release} on Spark 3.5", *steps, **options)

    index = {} if version == 9 else ONE_BUCKET

    def settings(payload: str) -> dict[str, str]:
        chosen = {"hoodie.write.table.version": str(version)}
        if (version, payload) == (9, "mysql"):
            chosen["hoodie.datasource.write.precombine.field"] = "_event_bin_file,_event_pos"
        # Spark fails on a key that is only in the logs, under 0.15's DMS payload and any that 1.1 runs as Java.
        fragile = payload == "dms" or version == 8 and payload not in ("overwrite", "default", "event_time")
        return chosen if fragile else chosen | index

    cases = [case(f"payload_{name}", f"{PAYLOADS[name]}: stale updates, gaps, deletes and keys that return.",
                  *payload_steps(name, settings(name)), probe="id n a") for name in payloads.split()]
    if version == 8:
        return cases
    plain = writer(NO_MDT, FLAT, MOR, NO_SERVICES)
    stitched = writer(NO_MDT, FLAT, MOR, NO_SERVICES, {"hoodie.log.compaction.inline": "true", "hoodie.log.compaction.enable": "true",
                                                       "hoodie.log.compaction.blocks.threshold": "2"})
    cases += [case(f"ordered_by_{name}", f"Stale updates and deletes, ordered by a {name}.",
                   *payload_steps("default", index, ordered_by=column), probe="id n a")
              for name, column in ORDERINGS.items() if (version, name) != (9, "date")]  # 1.1 fails to write that delete
    no_meta = writer(NO_MDT, FLAT, MOR, NO_SERVICES, {"hoodie.populate.meta.fields": "false", "hoodie.index.type": "SIMPLE"})
    bucket = writer(NO_MDT, FLAT, MOR, NO_SERVICES, ONE_BUCKET)

    def named(query: str) -> str:
        return f"SELECT string(id) AS id, amount FROM ({query})"

    return cases + [
        case("duplicate_keys", "The base file holds keys twice; then they are updated and deleted.",
             [plain(f"{orders(1, 4)} UNION ALL {orders(1, 3, '7')}", "insert"), plain(orders(1, 1, "10"))], plain(orders(2, 2), "delete")),
        case("dropped_partition", "The partition column is in neither the base files nor the logs.",
             ["CREATE TABLE $t (id int, n int, region string) USING hudi PARTITIONED BY (region) LOCATION '$path' TBLPROPERTIES "
              "(type='mor', primaryKey='id', preCombineField='n', 'hoodie.datasource.write.drop.partition.columns'='true')",
              "SET hoodie.metadata.enable=false", "INSERT INTO $t VALUES (1, 1, 'eu'), (2, 1, 'eu'), (3, 1, 'us')",
              "UPDATE $t SET n = 2 WHERE id = 1", "DELETE FROM $t WHERE id = 3"]),
        case("no_meta_fields", "Without Hudi's bookkeeping columns, keys come from the rows.",
             [no_meta(named(orders(1, 6))), no_meta(named(orders(1, 2, "10"))), no_meta(named(orders(3, 3)), "delete")]),
        case("promotion", "Columns widen between two log blocks.",
             [bucket(typed("id int, n int, x float", "(1, 1, 0.5), (2, 2, 0.25)")), bucket(typed("id int, n int, x float", "(1, 7, 0.1)")),
              bucket(typed("id int, n bigint, x double", "(3, 5000000000L, 0.1)"))], delta="either"),
        case("log_compaction", "Log blocks are compacted into one, twice, and writes go on.",
             [plain(orders(1, 6)), plain(orders(1, 3, "10")), plain(orders(2, 2), "delete"), stitched(orders(3, 4, "20"))],
             [plain(orders(4, 4), "delete"), stitched(orders(2, 2, "30"))], plain(orders(1, 1, "40"))),
        case("overlapping_writers", "Two writers log the same key, and the one that began first finishes last.",
             [plain(orders(1, 6)), plain(orders(1, 2, "10")), plain(orders(2, 3, "20")), hold_back(-2)], finish_late),
    ]
