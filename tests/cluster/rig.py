"""A real Ray cluster that can reach nothing but loopback."""

import contextlib
import os
import secrets
import socket
import tempfile
from pathlib import Path
from unittest import mock

OBJECT_STORE = 100 << 20


@contextlib.contextmanager
def sealed_cluster():
    """A head node that runs no worker. Ray is not even imported unless `isolate` made the namespace."""
    interfaces = [name for _, name in socket.if_nameindex()]
    network = str(Path("/proc/self/ns/net").readlink())
    if interfaces != ["lo"] or os.environ.get("OUTER_NETWORK", network) == network:
        raise RuntimeError("Ray is started only under tests/cluster/isolate, with nothing but loopback.")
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
            from ray.cluster_utils import Cluster

            cluster = Cluster()
            try:
                cluster.add_node(num_cpus=0, include_dashboard=False, object_store_memory=OBJECT_STORE)
                yield cluster
            finally:
                cluster.shutdown()
