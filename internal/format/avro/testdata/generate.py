"""Writes the fixtures with fastavro. It needs cramjam and backports.zstd too."""
import json
from datetime import date, datetime, timezone
from decimal import Decimal

import fastavro

schema = json.load(open("usage.avsc"))
at = datetime(2026, 3, 26, 14, 30, 0, 250000, timezone.utc)
rows = [
    dict(id="a", units=-3, charge=Decimal("-12345678901234567890.0128"), tax=Decimal("-1.28"), at=at, day=date(1969, 12, 31),
         kind="DATA", share=0.1, legs=[{"up": True}, {"up": False}], tags={"x": 1}, serial=1),
    dict(id="é", units=0, charge=Decimal("0.0128"), tax=None, at=datetime(1969, 12, 31, 23, 59, 59, 500000, timezone.utc),
         day=at.date(), kind="VOICE", share=0, legs=[], tags={}, serial=2),
]
for codec in ["null", "deflate", "snappy", "zstandard"]:
    with open(codec + ".avro", "wb") as out:
        fastavro.writer(out, schema, rows, codec=codec)
with open("first.bin", "wb") as out:
    fastavro.schemaless_writer(out, schema, rows[0])

older = {"type": "record", "name": "Usage", "fields": [
    {"name": "extra", "type": ["null", "double", {"type": "array", "items": "string"}]},
    {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["SMS", "DATA"]}},
    {"name": "key", "type": ["string", "null"]},
    {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
    {"name": "charge", "type": {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 17}},
    {"name": "units", "type": "long"},
]}
good = dict(extra=["x"], kind="DATA", key="old", at=at, charge=Decimal("1.5"), units=7)
with open("older.avro", "wb") as out:
    fastavro.writer(out, older, [good | {"kind": "SMS"}, good | {"key": None}, good | {"charge": Decimal("0.30000000000000004")}, good])
