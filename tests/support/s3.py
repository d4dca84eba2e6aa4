"""SeaweedFS on loopback, as an S3 server with one bucket and one login."""

import json
from contextlib import suppress

from pyarrow import fs

from ladderline.stack.child import Child
from ladderline.stack.ports import free_port
from tests.support.waiting import wait_for

# The last keeps the client from asking a cloud machine's metadata service for anything.
VARIABLES = {
    "AWS_ACCESS_KEY_ID": "ladders",
    "AWS_SECRET_ACCESS_KEY": "a-test-secret",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class S3Server:
    """Its clients need the VARIABLES in their environment."""

    def __init__(self, weed, folder):
        folder.mkdir()
        keys = {"accessKey": VARIABLES["AWS_ACCESS_KEY_ID"], "secretKey": VARIABLES["AWS_SECRET_ACCESS_KEY"]}
        identity = {"name": "ladders", "credentials": [keys], "actions": ["Admin"]}
        (folder / "logins.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        options = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 30,
            "volume.minFreeSpace": 0,
            "s3": "true",
            "s3.config": folder / "logins.json",
            "s3.port.iceberg": 0,
        }
        self._command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
        self._folder, self._endpoint = folder, f"127.0.0.1:{ports['s3.port']}"
        self.url = f"s3://bucket/ladders?endpoint_override={self._endpoint}&scheme=http&region=us-east-1"
        self.files = fs.S3FileSystem(
            endpoint_override=self._endpoint, scheme="http", region="us-east-1", allow_bucket_creation=True
        )

    def start(self):
        self._child = Child(self._command, self._folder / "log", directory=self._folder)

        def takes_a_file():
            assert self._child.status is None, self._child.output()
            with suppress(OSError):
                self.files.create_dir("bucket")
                with self.files.open_output_stream("bucket/probe") as stream:
                    stream.write(bytes(100_000))
                return True

        wait_for(takes_a_file, "the S3 server", 180)

    def kill(self):
        self._child.kill()
