"""A local S3 that is as slow to answer as a distant one: SeaweedFS, behind a proxy that adds a delay."""

import http.client
import os
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

LOOPBACK = "127.0.0.1"
BUCKET = "bench"
DELAY = 0.020
STARTUP_SECONDS = 120


def put(port: int, key: str, body: bytes = b"") -> int:
    with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=60)) as connection:
        connection.request("PUT", f"/{BUCKET}/{key}".rstrip("/"), body)
        return connection.getresponse().status


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def server(folder: Path) -> Iterator[int]:
    """Run SeaweedFS with an empty bucket, and give its S3 port."""
    weed = shutil.which("weed") or Path.home() / ".cache/xlate-tools/bin/weed"
    names = [f"{part}.port{suffix}" for part in ("s3", "master", "volume", "filer") for suffix in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = {"dir": folder, "ip": LOOPBACK, "master.peers": "none", "master.telemetry": "false", "s3.port.iceberg": 0, **ports}
    command = [str(weed), "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    with subprocess.Popen(command, cwd=folder, env={}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not ready(ports["s3.port"]):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"SeaweedFS did not start: {' '.join(command)}")
                time.sleep(0.2)
            yield ports["s3.port"]
        finally:
            process.kill()


def ready(port: int) -> bool:
    with suppress(OSError):
        return put(port, "") in (200, 409) and put(port, "ready", b"yes") == 200
    return False


def upload(port: int, root: Path) -> str:
    """Copy a table into the bucket, and return its URL."""

    def send(path: Path) -> None:
        if (status := put(port, str(path.relative_to(root.parent)), path.read_bytes())) != 200:
            raise RuntimeError(f"uploading {path} gave status {status}")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(send, (path for path in root.rglob("*") if path.is_file())))
    return f"s3://{BUCKET}/{root.name}"


def relay(client: socket.socket, port: int) -> None:
    """Carry one connection, and hold back the start of each request."""
    answered = threading.Event()
    answered.set()

    def answers() -> None:
        with suppress(OSError):
            while data := upstream.recv(1 << 18):
                answered.set()
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)

    with client, socket.create_connection((LOOPBACK, port)) as upstream, suppress(OSError):
        for side in (client, upstream):
            side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=answers, daemon=True).start()
        while data := client.recv(1 << 18):
            if answered.is_set():
                answered.clear()
                time.sleep(DELAY)
            upstream.sendall(data)
        upstream.shutdown(socket.SHUT_RDWR)


@contextmanager
def distant(port: int) -> Iterator[dict[str, str]]:
    """Run the proxy, and give an environment in which AWS clients reach it and nothing else."""

    def accept() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=(listener.accept()[0], port), daemon=True).start()

    with socket.create_server((LOOPBACK, 0), backlog=1024) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{listener.getsockname()[1]}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
