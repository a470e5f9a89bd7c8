"""SeaweedFS as an S3 server that checks signatures."""

import itertools
import json
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from .programs import HOST, Server, find, free_ports, pinned

_PARTS = ("master", "volume", "filer", "s3")


class Seaweed:
    """Holds two buckets. `private` needs the key, and anybody may read and list `public`.

    `client` is botocore's, with the key. `environment()` is what a user of the server would set.
    """

    access_key = "FEEDLINETESTKEY00001"
    secret_key = "only/for+tests/on+loopback/0123456789abc"
    region = "us-east-1"

    def __init__(self, cores: Collection[int] | None = None) -> None:
        self._program = find("weed", "`make servers` installs SeaweedFS, given micromamba")
        self._cores = cores
        names = [f"{part}.port{kind}" for part in _PARTS for kind in ("", ".grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self._prefixes = itertools.count()
        self._server: Server | None = None
        self.url = f"http://{HOST}:{self._ports['s3.port']}"

    def __enter__(self) -> "Seaweed":
        self.client = self._make_client(self.url)
        self._folder = Path(tempfile.mkdtemp(prefix="seaweed-"))
        key = {"accessKey": self.access_key, "secretKey": self.secret_key}
        identities = [
            {"name": "owner", "credentials": [key], "actions": ["Admin", "Read", "List", "Write"]},
            {"name": "anonymous", "actions": ["Read:public", "List:public"]},
        ]
        (self._folder / "s3.json").write_text(json.dumps({"identities": identities}))
        try:
            self._launch().wait_until(lambda: self._succeeds(self.client.list_buckets))
            for bucket in ("private", "public"):
                self.client.create_bucket(Bucket=bucket)
            self.put("s3://private/.ready", b"ready")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.client.close()
        shutil.rmtree(self._folder)

    def stop(self) -> None:
        """Kills the server, as a crash would. Its objects stay."""
        if self._server is not None:
            self._server.kill()
            self._server = None
        # Later versions make these, and have no flag for their place.
        for part in _PARTS:
            name = f"seaweedfs-{part}-grpc-{self._ports[f'{part}.port.grpc']}.sock"
            Path("/tmp", name).unlink(missing_ok=True)

    def start(self) -> None:
        """Brings a stopped server back on the same port, and returns once it serves objects."""
        self._launch().wait_until(lambda: self._succeeds(lambda: self.get("s3://private/.ready")))

    def restart(self) -> None:
        self.stop()
        self.start()

    def environment(self, endpoint_url: str | None = None) -> dict[str, str]:
        """Give a proxy's URL to go through it."""
        return {
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_DEFAULT_REGION": self.region,
            "AWS_ENDPOINT_URL": endpoint_url or self.url,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def new_prefix(self, bucket: str = "private") -> str:
        """A URL, without a closing slash, under which there is nothing yet."""
        return f"s3://{bucket}/{next(self._prefixes):04}"

    def put(self, url: str, content: bytes) -> None:
        self.client.put_object(**_address(url), Body=content)

    def get(self, url: str) -> bytes:
        return bytes(self.client.get_object(**_address(url))["Body"].read())

    def delete(self, url: str) -> None:
        self.client.delete_object(**_address(url))

    def put_folder(self, folder: Path, bucket: str = "private") -> str:
        """Copies a folder's files to a new prefix, and returns that."""
        prefix = self.new_prefix(bucket)
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                self.put(f"{prefix}/{path.relative_to(folder)}", path.read_bytes())
        return prefix

    def presign(self, url: str, endpoint_url: str | None = None) -> str:
        client = self._make_client(endpoint_url) if endpoint_url else self.client
        return str(client.generate_presigned_url("get_object", _address(url)))

    def _make_client(self, endpoint_url: str) -> Any:
        import botocore.config
        import botocore.handlers
        import botocore.session

        # With a key and an address of its own, the client looks for neither anywhere else.
        config = botocore.config.Config(
            signature_version="s3v4",
            s3={"addressing_style": "path"},
            retries={"total_max_attempts": 1},
            proxies={},
            defaults_mode="legacy",
        )
        session = botocore.session.Session()
        # With it, an old botocore waits in vain for the answer that follows an empty object's.
        session.unregister("before-call.s3", botocore.handlers.add_expect_header)
        return session.create_client(
            "s3",
            self.region,
            endpoint_url=endpoint_url,
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            config=config,
        )

    def _launch(self) -> Server:
        flags = {
            **self._ports,
            "dir": self._folder,
            "ip": HOST,
            "ip.bind": HOST,
            "master.telemetry": "false",
            # Alone, the master need not wait for an election.
            "master.peers": "none",
            "volume.max": 64,
            "volume.minFreeSpace": "64MiB",
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
        }
        command = [self._program, "-logtostderr", "server"]
        command += [f"-{name}={value}" for name, value in flags.items()]
        variables = {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        self._server = Server(pinned(command, self._cores), self._folder, variables)
        return self._server

    def _succeeds(self, request: Callable[[], object]) -> bool:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            socket.create_connection((HOST, self._ports["s3.port"])).close()
            request()
        except (OSError, BotoCoreError, ClientError):
            return False
        return True


def _address(url: str) -> dict[str, str]:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}
