"""Tables with few files and many bytes, for the work in which xlate reads or copies data."""

import json
import os
import struct
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tables import delta, hudi
from tables.avro import PRESENT, avro_bytes, avro_long, avro_longs
from tables.files import PARTITION, Column, Shape, join, now_ms

CHUNK_ROWS = 100_000
TEXT_BYTES = 400
AVRO_BLOCK, INSTANT_TIME, SCHEMA = 3, 0, 2  # Hudi's numbers for a kind of log block, and for two of its headers


def texts() -> pa.Array:
    """Return a chunk of random strings."""
    digits = os.urandom(CHUNK_ROWS * TEXT_BYTES // 2).hex().encode()
    return pa.Array.from_buffers(pa.binary(TEXT_BYTES), CHUNK_ROWS, [None, pa.py_buffer(digits)]).cast(pa.binary()).cast(pa.string())


def large_file(root: Path, size: int) -> None:
    """Make a Delta table of one file, which has no field ids."""
    chunk, path = pa.table({PARTITION: texts(), "c1_long": pa.array(range(CHUNK_ROWS))}), root / "part-00000.parquet"
    chunks = -(-size // chunk.nbytes)
    with pq.ParquetWriter(path, chunk.schema, compression="none", use_dictionary=False, store_schema=False) as out:
        for _ in range(chunks):
            out.write_table(chunk)
    add = {"path": path.name, "partitionValues": {}, "size": path.stat().st_size, "modificationTime": now_ms()}
    add["stats"] = json.dumps({"numRecords": chunks * CHUNK_ROWS})
    actions = [*delta.header(Shape(files=1, columns=2, partitions=0)), delta.action("add", add)]
    (root / "_delta_log").mkdir()
    (root / f"_delta_log/{0:020}.json").write_text("".join(json.dumps(action) + "\n" for action in actions))


def log_block(instant: str, schema: str, records: list[bytes]) -> bytes:
    header = b"".join(struct.pack(">II", key, len(text)) + text.encode() for key, text in ((INSTANT_TIME, instant), (SCHEMA, schema)))
    content = struct.pack(">II", 3, len(records)) + b"".join(struct.pack(">I", len(record)) + record for record in records)
    body = struct.pack(">III", 1, AVRO_BLOCK, 2) + header + struct.pack(">Q", len(content)) + content + struct.pack(">I", 0)
    return b"#HUDI#" + struct.pack(">Q", len(body) + 8) + body + struct.pack(">Q", len(body) + 14)


def large_logs(root: Path, size: int) -> None:
    """Make a merge-on-read table of one file slice, whose logs update every other row of the base file."""
    columns, file_id = [Column("id", "long", 2), Column("version", "long", 3)], f"{uuid.uuid4()}-0"
    schema, chunks = hudi.avro_schema(columns, hudi.META), -(-size // (CHUNK_ROWS * TEXT_BYTES))
    hudi.initialise(root, {"table.type": "MERGE_ON_READ", "table.recordkey.fields": "id", "table.precombine.field": "version"})

    base = hudi.begin(root, "deltacommit")
    path, ids = hudi.folder_of(root, "", base) / f"{file_id}_0-1-0_{base}.parquet", pa.array(range(2 * chunks * CHUNK_ROWS))
    keys, n = ids.cast(pa.string()), len(ids)
    values = [pa.repeat(base, n), keys, keys, pa.repeat("", n), pa.repeat(path.name, n), pa.repeat("", n), ids, pa.repeat(1, n)]
    pq.write_table(pa.table(values, [*hudi.META, PARTITION, "id", "version"]), path, store_schema=False)
    hudi.complete(root, f"{base}.deltacommit", "BULK_INSERT", hudi.avro_schema(columns), [hudi.write_stat(root, path, file_id, n)])

    instant, text, written = hudi.begin(root, "deltacommit"), avro_bytes(texts()), []
    for chunk in range(chunks):
        updated = pa.array(range(2 * chunk, n, 2 * chunks))
        key, constant = avro_bytes(updated.cast(pa.string())), [avro_long(len(s)) + s.encode() for s in (instant, "", file_id)]
        fields = [constant[0], key, key, constant[1], constant[2], text, avro_longs(updated), avro_long(2)]
        path = root / f".{file_id}_{base}.log.{chunk + 1}_0-2-0"
        path.write_bytes(log_block(instant, schema, join(piece for field in fields for piece in (PRESENT, field)).to_pylist()))
        written.append(hudi.write_stat(root, path, file_id, CHUNK_ROWS, base))
    hudi.complete(root, f"{instant}.deltacommit", "UPSERT", hudi.avro_schema(columns), written)
