"""A program may go on in an ordinary thread after its main thread has returned."""

import subprocess
import sys

import pytest

PROGRAM = """
import http.client, sys, threading

def work():
    threading.main_thread().join()
    import numpy as np, gpu_bgs

    subtractor = gpu_bgs.BackgroundSubtractor()
    for _ in range(3):
        subtractor.apply(np.zeros((400, 400), np.uint8))  # large enough for several threads
    config = {"listen": sys.argv[2], "cameras": {"door": {"source": sys.argv[1]}}}
    batches = gpu_bgs.watch(config, http=True)
    next(batches)
    connection = http.client.HTTPConnection(sys.argv[2])
    connection.request("GET", "/metrics")
    print(connection.getresponse().status)
    print(max(item.frame or 0 for batch in batches for item in batch))

threading.Thread(target=work).start()
"""


def test_apply_and_watch_work_after_the_main_thread_has_returned(video):
    free_port = pytest.importorskip("tests.serve.rig").free_port
    command = [sys.executable, "-c", PROGRAM, video("plain.mp4"), f"127.0.0.1:{free_port()}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout == "200\n60\n", done.stderr
