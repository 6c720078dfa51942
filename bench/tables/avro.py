"""Avro encoded a column at a time, since a record at a time is too slow."""

import pyarrow as pa
import pyarrow.compute as pc

from tables.files import Json, join


def record(name: str, *fields: Json) -> Json:
    return {"type": "record", "name": name, "fields": list(fields)}


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def avro_long(value: int) -> bytes:
    """Encode a long that is not negative."""
    return varint(2 * value)


# Varints are looked up 14 bits at a time: as the final piece, or as one that more follow.
VARINT_FINAL = pa.array([varint(v) for v in range(2**14)])
VARINT_MORE = pa.array([varint(v + 2**14)[:2] for v in range(2**14)])
NULL, PRESENT, END = avro_long(0), avro_long(1), avro_long(0)


def varints(values: pa.Array) -> pa.Array:
    low, high = pc.bit_wise_and(values, 2**14 - 1), pc.shift_right(values, 14)
    if pc.max(high).as_py() == 0:
        return VARINT_FINAL.take(low)
    return pc.if_else(pc.equal(high, 0), VARINT_FINAL.take(low), join([VARINT_MORE.take(low), varints(high)]))


def avro_longs(values: pa.Array) -> pa.Array:
    return varints(pc.multiply(values, 2))


def avro_bytes(values: pa.Array) -> pa.Array:
    return join([avro_longs(pc.binary_length(values)), values.cast(pa.binary())])
