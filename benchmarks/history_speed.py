"""Taking a large event log into the history, and searching it. Prints the table in docs/delivery.md.

python -m benchmarks.history_speed [--events 1000000] [--cameras 200]
"""

import argparse
import random
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

from gpu_bgs.events import make_event, to_json_line
from gpu_bgs.serve.receivers.settings import EVENT_TYPES
from gpu_bgs.serve.stores.history import History
from gpu_bgs.serve.stores.old_events import LogReader

SECONDS = 10 * 86_400


def write_log(path, count, cameras, first_time):
    chance = random.Random(0)
    with path.open("w") as log:
        log.write(to_json_line(make_event("camera0", "zone_enter", first_time, object=1, zone="rare")))
        for number in range(1, count):
            camera, kind = f"camera{chance.randrange(cameras)}", chance.choice(EVENT_TYPES)
            fields = {"id": number, "boxes": [[10, 20, 30, 40]], "zones": [chance.choice(["porch", "gate"])]}
            log.write(to_json_line(make_event(camera, kind, first_time + number * SECONDS / count, **fields)))


def slowest_of_five(history, search):
    def once():
        began = time.process_time()
        history.find(**search)
        return time.process_time() - began

    return max(once() for _ in range(5))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--cameras", type=int, default=200)
    arguments = parser.parse_args()
    first_time = time.time() - SECONDS
    searches = {
        "The newest 100": {},
        "The newest 1,000": {"limit": 1000},
        "One camera": {"cameras": ["camera1"]},
        "One type": {"types": ["motion_end"]},
        "A common zone": {"zone": "porch"},
        "A zone with only the oldest event": {"zone": "rare"},
        "Camera, type and zone": {"cameras": ["camera1"], "types": ["motion_end"], "zone": "gate"},
        "A page from the middle": {"until": first_time + SECONDS / 2},
    }
    with tempfile.TemporaryDirectory() as folder:
        log, path = Path(folder) / "events.jsonl", Path(folder) / "history.sqlite"
        write_log(log, arguments.events, arguments.cameras, first_time)
        with closing(History(path)) as history, closing(LogReader(log)) as reader:
            history.open()
            began = time.process_time()
            history.take_in(reader, not_before=0, as_new=False, stop=threading.Event())
            print(f"| {arguments.events:,} events of {arguments.cameras} cameras | CPU time |\n|---|---|")
            size, seconds = path.stat().st_size / 1e6, time.process_time() - began
            print(f"| Taking in the log, once; the history has {size:.0f} MB | {seconds:.0f} s |")
            for name, search in searches.items():
                print(f"| {name} | {slowest_of_five(history, search) * 1000:.1f} ms |")


if __name__ == "__main__":
    main()
