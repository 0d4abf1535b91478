"""Starts a Ray cluster of two nodes on loopback, which contacts nothing else."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path


@contextmanager
def two_nodes() -> Iterator[None]:
    """Each node has one core, and a resource by which tasks can be sent to it: `head` or `worker`."""
    assert "ray" not in sys.modules, "Ray reads its settings when it is imported"
    # Another version may contact other things as it starts, so read its source before allowing it.
    assert version("ray") == "2.61.0"
    with tempfile.TemporaryDirectory(prefix="ray-") as home:
        # Unless this file names a provider, the head asks three clouds' metadata services, even with usage reports off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        os.environ.update(
            HOME=home,
            RAY_TMPDIR=home,
            RAY_USAGE_STATS_ENABLED="0",
            # With reports off, the head still reports that they are off. With no URL, that fails before any look-up.
            RAY_USAGE_STATS_REPORT_URL="",
            RAY_DATA_USAGE_DISABLED="1",
            # Otherwise Ray replaces 127.0.0.1 with the address that has a route to 8.8.8.8.
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            RAY_DATA_DISABLE_PROGRESS_BARS="1",
        )
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            for name in "head", "worker":
                cluster.add_node(
                    node_ip_address="127.0.0.1",
                    include_dashboard=False,
                    num_cpus=1,
                    num_gpus=0,
                    # A node that finds a TPU asks the metadata service about it.
                    resources={name: 1, "TPU": 0},
                    object_store_memory=2 << 30,
                )
            ray.init(address=cluster.address, _node_ip_address="127.0.0.1", logging_level="warning")
            yield
        finally:
            ray.shutdown()
            cluster.shutdown()
