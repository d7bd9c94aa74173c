"""Writes the fixtures with Google's library. It needs grpcio-tools."""
import subprocess
import sys
import tempfile

from google.protobuf import proto

with tempfile.TemporaryDirectory() as code:
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=" + code, "usage.proto", "google/type/decimal.proto"], check=True)
    sys.path.insert(0, code)
    from usage_pb2 import Usage

files = {
    "good.pb": [
        Usage(id="é", units=-3, charge={"value": "-12345678901234567890.0128"}, at={"seconds": 1774535400, "nanos": 1},
              length={"seconds": -90, "nanos": -500000000}, kind="DATA", tags={-1: "x"}, legs=[{"cell": -7}, {}], octets=0,
              share={"value": 0.1}, imsi=b"\xff"),
        Usage(),
    ],
    "bad.pb": [
        Usage(octets=2**63), Usage(kind=7), Usage(charge={"value": "0.00012000000000000002"}),
        Usage(at={"seconds": 2**40}), Usage(length={"seconds": 2**35}), Usage(id="last"),
    ],
}
for name, messages in files.items():
    with open(name, "wb") as out:
        for message in messages:
            proto.serialize_length_prefixed(message, out)
