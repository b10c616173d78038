import os

import pytest

from tests.cluster.rig import OBJECT_STORE, sealed_cluster


@pytest.fixture(scope="module", autouse=True)
def cluster():
    """Every test here gets it, since even a failed attempt to join loads Ray."""
    if "OUTER_NETWORK" not in os.environ:
        pytest.skip("The cluster tests need a network namespace of their own. Run tests/cluster/run.")
    with sealed_cluster() as cluster:
        yield cluster


@pytest.fixture
def add_node(cluster):
    """Adds a node with room for one worker, until the test's end."""
    yield lambda: cluster.add_node(num_cpus=1, object_store_memory=OBJECT_STORE)
    for node in list(cluster.worker_nodes):
        cluster.remove_node(node)
