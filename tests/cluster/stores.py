"""A PostgreSQL server and an S3-compatible store, both on loopback with new secrets."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
import psycopg
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

BUCKET = "yofo"


def free_ports(count):
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in taken]


def eventually(find, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, f"{find.__qualname__} gave nothing in {seconds} s"
        time.sleep(0.5)
    return found


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if not (found := shutil.which(name) or (debian and debian[-1])):
        pytest.fail(f"{name} is not installed. Run `make services`.", pytrace=False)
    return str(found)


@contextmanager
def serving(command, log, **options):
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield
    finally:
        server.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            server.wait(5)
        server.kill()
        server.wait()


@contextmanager
def postgresql(logs):
    """Yields the database's address."""
    (port,), password = free_ports(1), secrets.token_hex(12)
    as_user = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}  # it refuses root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if as_user:
            shutil.chown(folder, "nobody")
        login = ["--username=yofo", f"--pwfile={folder}/password", "--auth=scram-sha-256"]
        make = [program("initdb"), *login, "--encoding=UTF8", "--no-sync", f"{folder}/data"]
        subprocess.run(make, check=True, capture_output=True, **as_user)
        listen = ["-h", "127.0.0.1", "-p", str(port), "-k", ""]
        address = f"postgresql://yofo:{password}@127.0.0.1:{port}/postgres"

        def accepts():
            with suppress(psycopg.OperationalError), psycopg.connect(address):
                return True

        command = [program("postgres"), "-D", f"{folder}/data", *listen]
        with serving(command, logs / "postgresql.log", **as_user):
            eventually(accepts)
            yield address


def s3_client(variables):
    return boto3.client(
        "s3",
        endpoint_url=variables["AWS_ENDPOINT_URL"],
        aws_access_key_id=variables["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=variables["AWS_SECRET_ACCESS_KEY"],
        region_name="us-east-1",
        config=Config(retries={"total_max_attempts": 1}),
    )


@contextmanager
def seaweedfs(folder):
    """Yields the variables that reach it."""
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    key = {"accessKey": "yofo", "secretKey": secrets.token_hex(12)}
    identity = {"name": "yofo", "credentials": [key], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 100,
        "volume.max": 30,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": key["accessKey"],
        "AWS_SECRET_ACCESS_KEY": key["secretKey"],
    }

    def stores():
        with suppress(BotoCoreError, ClientError):
            s3_client(variables).create_bucket(Bucket=BUCKET)
        with suppress(BotoCoreError, ClientError):
            return s3_client(variables).put_object(Bucket=BUCKET, Key="first", Body=b"1")

    command = [program("weed"), "server", *(f"-{name}={value}" for name, value in options.items())]
    with serving(command, folder / "seaweedfs.log", cwd=folder):
        eventually(stores)
        yield variables
