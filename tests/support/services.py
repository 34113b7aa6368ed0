"""Real PostgreSQL and a real S3 server (SeaweedFS), started on loopback for the length of a block."""

import importlib.util
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.installed import need
from tests.support.prefect_server import wait_for


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def postgresql():
    """Yields the URL of an empty database, as Prefect wants it."""
    debian = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs = Path(need(debian or shutil.which("initdb"), "PostgreSQL")).parent
    (port,), password = free_ports(1), secrets.token_hex(8)
    with tempfile.TemporaryDirectory() as folder:
        user = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root.
        if user:
            shutil.chown(folder, "nobody")
        Path(folder, "password").write_text(password)

        def run(program, *arguments, check=True):
            return subprocess.run(
                [programs / program, *arguments], cwd=folder, check=check, capture_output=True, **user
            )

        run("initdb", "-D", "data", "-U", "prefect", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "-N")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-t", "180", "start")
        try:
            yield f"postgresql+asyncpg://prefect:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop", check=False)


@contextmanager
def s3_server():
    """Yields the environment with which a client reaches the server's empty bucket, `stores`."""
    weed = need(shutil.which("weed"), "SeaweedFS")
    need(importlib.util.find_spec("s3fs"), "s3fs")
    names = [f"{part}.port{grpc}" for part in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    key, secret, endpoint = "test", secrets.token_hex(8), f"http://127.0.0.1:{ports['s3.port']}"
    with tempfile.TemporaryDirectory() as folder:
        identity = {"name": "test", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = {
            **ports,
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
            "volume.minFreeSpace": 0,
            "s3": "true",
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": f"{folder}/s3.sock",
            "filer.localSocket": f"{folder}/filer.sock",
        }
        command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(lambda: _bucket_works(endpoint, key, secret), "the S3 server")
                yield {
                    "AWS_ENDPOINT_URL": endpoint,
                    "AWS_ACCESS_KEY_ID": key,
                    "AWS_SECRET_ACCESS_KEY": secret,
                    "AWS_DEFAULT_REGION": "us-east-1",
                    "AWS_EC2_METADATA_DISABLED": "true",
                }
            finally:
                process.kill()
                for name, port in ports.items():
                    Path(f"/tmp/seaweedfs-{name.split('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)


def _bucket_works(endpoint, key, secret):
    import botocore.config
    import botocore.exceptions
    import botocore.session

    config = botocore.config.Config(retries={"total_max_attempts": 1}, proxies={})
    client = botocore.session.get_session().create_client(
        "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id=key, aws_secret_access_key=secret, config=config
    )
    try:
        if not client.list_buckets().get("Buckets"):
            client.create_bucket(Bucket="stores")
        return client.put_object(Bucket="stores", Key="ready", Body=b"yes")
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
        return False
