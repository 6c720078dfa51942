"""A table on a local S3 that is as slow to answer as a distant one."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import HERE


@contextmanager
def serve(root: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Serve a copy of a table. Give its URL, and an environment in which AWS clients reach nothing else."""
    command = ["go", "run", "./slows3", f"-dir={root}", "-bucket=bench", "-prefix=table/", "-delay=20ms"]
    with subprocess.Popen(command, cwd=HERE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        endpoint = server.stdout.readline().strip() if server.stdout else ""
        if not endpoint:
            raise RuntimeError(f"{' '.join(command)} did not start")
        env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        yield "s3://bench/table", env
