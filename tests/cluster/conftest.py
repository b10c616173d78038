import os
import secrets
import socket
import tempfile
from pathlib import Path
from unittest import mock

import pytest


@pytest.fixture(scope="package", autouse=True)
def sealed_off():
    """No test here runs, and Ray is not even imported, unless nothing but loopback can be reached."""
    if "OUTER_NETWORK" not in os.environ:
        pytest.skip("The cluster tests need a network namespace of their own. Run tests/cluster/run.")
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"] or str(Path("/proc/self/ns/net").readlink()) == os.environ["OUTER_NETWORK"]:
        pytest.fail(f"Ray is not started outside a loopback-only namespace. This one has {interfaces}.")
    # Not under pytest's folder, whose long path would not fit in a socket's address.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        (Path(home) / "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),  # Built kernels.
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "RAY_TMPDIR": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        with mock.patch.dict(os.environ, settings):
            yield


@pytest.fixture(scope="module")
def cluster(sealed_off):
    """A head node that runs no worker."""
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        cluster.add_node(num_cpus=0, include_dashboard=False, object_store_memory=100 << 20)
        yield cluster
    finally:
        cluster.shutdown()


@pytest.fixture
def add_node(cluster):
    """Adds a node with room for one worker, until the test's end."""
    yield lambda: cluster.add_node(num_cpus=1, object_store_memory=100 << 20)
    for node in list(cluster.worker_nodes):
        cluster.remove_node(node)
