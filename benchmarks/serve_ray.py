"""What Ray adds for each worker. Prints the rows of a table in docs/cluster.md.

    tests/cluster/isolate python -m benchmarks.serve_ray

The workers are real actors with no video to analyse, so all that is counted is the calls that poll them.
"""

import statistics
import tempfile
import time

import psutil

from tests.cluster.rig import OBJECT_STORE, sealed_cluster
from tests.serve.rig import Server

WORKERS = (4, 24)
SECONDS = 10


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def measure(cluster, count, folder):
    with Server(folder, {f"camera{n}": "none.mp4" for n in range(count)}, "--ray", cluster.address) as server:
        server.wait_for(lambda: len({camera["worker"] for camera in server.cameras().values()}) == count)
        server.wait_for_state("down")
        actors = [psutil.Process(int(c["worker"].rpartition("/")[2])) for c in server.cameras().values()]
        processes = [psutil.Process(server.process.pid), *actors]
        time.sleep(2)
        before = [cpu_seconds(process) for process in processes]
        time.sleep(SECONDS)
        cores = [
            (cpu_seconds(process) - then) / SECONDS for process, then in zip(processes, before, strict=True)
        ]
        megabytes = statistics.fmean(actor.memory_full_info().pss for actor in actors) / 1e6
        server.stop()
    return str(count), f"{cores[0]:.3f}", f"{statistics.fmean(cores[1:]):.3f}", f"{megabytes:.0f} MB"


def main():
    print("| Workers | The server's cores | A worker's cores | A worker's memory |\n|---|---|---|---|")
    with sealed_cluster() as cluster:
        cluster.add_node(num_cpus=max(WORKERS), object_store_memory=OBJECT_STORE)
        for count in WORKERS:
            with tempfile.TemporaryDirectory() as folder:
                print("|", " | ".join(measure(cluster, count, folder)), "|", flush=True)


if __name__ == "__main__":
    main()
