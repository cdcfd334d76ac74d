#!/usr/bin/env python3
"""Prints what reading one large OTLP request costs, beside Python's json in the same run."""

import sys
import tempfile
from pathlib import Path

from measure import compare, option_parser, quietly, run_once

ORDERS = 100_000  # of five spans each, which makes some 200 MB of JSON
SPAN = ('{{"traceId":"{trace:032x}","spanId":"{id:016x}","parentSpanId":"{parent}","name":"{name}",'
        '"kind":3,"startTimeUnixNano":"{start}","endTimeUnixNano":"{end}","attributes":['
        '{{"key":"url.path","value":{{"stringValue":"/orders/{order}"}}}},'
        '{{"key":"server.address","value":{{"stringValue":"shop.example.com"}}}},'
        '{{"key":"http.response.status_code","value":{{"intValue":"200"}}}}],"status":{{}}}}')
STEPS = [("authorize", 10, 90), ("select cart", 100, 600), ("select price", 120, 400),
         ("render", 650, 900), ("POST /checkout", 0, 1000)]


def scatter(number: int, bits: int) -> int:
    return number * 0x9e3779b97f4a7c15f39cc0605cedc835 % (1 << bits)


def write_request(path: Path, orders: int) -> None:
    """Ten orders are open at once, and two children of each overlap."""
    with path.open("w") as out:
        out.write('{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":'
                  '{"stringValue":"shop"}}]},"scopeSpans":[{"scope":{"name":"http"},"spans":[')
        for order in range(1, orders + 1):
            start, root = 1_700_000_000 * 10**9 + order * 100_000, len(STEPS) * (order + 1) - 1
            out.write("," * (order > 1) + ",".join(
                SPAN.format(trace=scatter(order, 128), id=scatter(id, 64), name=name, order=order,
                            parent="" if id == root else f"{scatter(root, 64):016x}",
                            start=start + 1000 * begin, end=start + 1000 * end)
                for id, (name, begin, end) in enumerate(STEPS, len(STEPS) * order)))
        out.write("]}]}]}\n")


def main() -> None:
    parser = option_parser(__doc__, rounds=3)
    parser.add_argument("--orders", type=int, default=ORDERS)
    options = parser.parse_args()
    weft = options.build.resolve() / "weft"
    with tempfile.TemporaryDirectory(dir=options.build) as folder:
        text, binary = Path(folder, "shop.otlp.json"), Path(folder, "shop.otlp")
        write_request(text, options.orders)
        run_once([weft, "convert", text, "-o", binary])
        costs = compare({
            "top, from JSON": [weft, "top", text],
            "top, from protobuf": [weft, "top", binary],
            "protobuf to JSON": quietly(weft, "convert", binary, "--to", "otlp-json", "-o", "-"),
            "peer": [sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", text],
        }, options.rounds)
        peer = costs.pop("peer")
        print(f"One OTLP request of {len(STEPS) * options.orders:,} spans,"
              f" {text.stat().st_size / 1e6:.0f} MB as JSON; Python's json.load takes"
              f" {peer.seconds:.2f} s and {peer.megabytes:.0f} MB")
        for job, cost in costs.items():
            print(f"  {job}: {peer.seconds / cost.seconds:.1f} times as fast,"
                  f" in {cost.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
