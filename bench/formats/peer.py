"""Decodes a batch of the roaming example with asn1tools: MODULE FILE count|print."""

import gc
import json
import sys

import asn1tools

module, path, mode = sys.argv[1:]
gc.disable()  # nothing here is garbage, and looking for some would slow the peer
with open(path, "rb") as file:
    _, batch = asn1tools.compile_files(module, "ber").decode("Interchange", file.read())

if mode == "print":
    encode = json.JSONEncoder(separators=(",", ":"), default=lambda raw: raw.hex()).encode
    sys.stdout.writelines(encode({kind: event}) + "\n" for kind, event in batch["events"])
else:
    print(json.dumps({"in": len(batch["events"])}))
