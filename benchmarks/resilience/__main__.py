"""Measures what the service survives, with real processes and scripted models, on loopback only.

python -m benchmarks.resilience                 # every part
python -m benchmarks.resilience latency         # one part; this one and `day` need a quiet machine

Each part prints one line of JSON. `upload` needs free space for its file in the temporary folder,
`outages` and `topology` need PostgreSQL, and `disk` needs the right to mount a tmpfs.
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.resilience import day, disk, fuzzing, kills, load, outages, workers

PARTS = {
    "kills": kills.kills,
    "outages": outages.outages,
    "disk": disk.full_disk,
    "day": day.day,
    "latency": load.latency,
    "upload": load.large_upload,
    "schema": fuzzing.schema,
    "topology": workers.topology,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--outage-s", type=float, default=120)
    parser.add_argument("--queued", type=int, default=50, help="videos that wait as an outage begins")
    parser.add_argument("--hours", type=float, default=24, help="of the video in `day`")
    parser.add_argument("--askers", type=int, default=50)
    parser.add_argument("--questions", type=int, default=4, help="of each asker")
    parser.add_argument("--upload-gb", type=float, default=5)
    parser.add_argument("--examples", type=int, default=30, help="that Schemathesis draws for each route")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps({name: PARTS[name](Path(folder), options)}), flush=True)


if __name__ == "__main__":
    main()
