"""Writes the fixture with pyarrow."""
import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq


def half(number):
    return pa.Array.from_buffers(pa.float16(), 1, [None, pa.py_buffer(struct.pack("<e", number))])


pq.write_table(pa.table({
    "half": half(4.0),
    "tiny": half(-2.0**-24),
    "nan": half(float("nan")),
    "raw": [b"42"],
    "text": ["42"],
    "single": pa.array([2.0**30], pa.float32()),
    "share": pa.array([0.1], pa.float32()),
    "double": [-2.0**60],
    "noisy": [0.1 + 0.2],
    "exact": pa.array([Decimal("1.0000000000000001")], pa.decimal128(38, 18)),
    "small": pa.array([Decimal("0.00001234567890123456")], pa.decimal128(38, 20)),
    "legs": [[{"octets": 2.0**60}]],
    "values": pa.array([[("k", b"42")]], pa.map_(pa.string(), pa.binary())),
    "keys": pa.array([[(b"42", 1)]], pa.map_(pa.binary(), pa.int32())),
}), "numbers.parquet", store_schema=False, write_statistics=False)
