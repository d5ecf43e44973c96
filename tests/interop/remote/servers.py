"""The servers that the remote checks start, all on 127.0.0.1."""

import contextlib
import getpass
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HOST = "127.0.0.1"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def until_it_works(step: Callable[[], object], seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            step()
            return
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


@contextlib.contextmanager
def running(command: list[str], log: Path, port: int) -> Iterator[None]:
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, cwd=log.parent) as process:
        try:
            until_it_works(lambda: socket.create_connection((HOST, port)).close())
            yield
        finally:
            process.kill()


@dataclass
class Nginx:
    """Serves one folder as /listed/, /unlisted/, /no-ranges/, /private/ (by password) and /signed/ (by query)."""

    url: str
    log: Path

    def take_transfers(self) -> dict[str, int]:
        """Bytes sent for each path since the last call."""
        DIRECT.open(f"{self.url}/listed/").close()  # nginx logs in order, so what came before is now written.
        sent: dict[str, int] = {}
        for line in self.log.read_text().splitlines():
            size, path = line.split(" ", 1)
            sent[path] = sent.get(path, 0) + int(size)
        self.log.write_text("")
        return sent


@contextlib.contextmanager
def nginx(root: Path, work: Path) -> Iterator[Nginx]:
    [port] = free_ports(1)
    (work / "passwords").write_text("me:{PLAIN}s3cret\n")
    temporary = " ".join(f"{kind}_temp_path {work};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (work / "nginx.conf").write_text(f"""
        daemon off; master_process off; user {getpass.getuser()}; pid {work}/pid; events {{}}
        http {{
            {temporary} sendfile on; log_format sizes '$body_bytes_sent $uri'; access_log {work}/access.log sizes;
            server {{
                listen {HOST}:{port};
                location /listed/ {{ alias {root}/; autoindex on; }}
                location /unlisted/ {{ alias {root}/; }}
                location /no-ranges/ {{ alias {root}/; max_ranges 0; }}
                location /private/ {{ alias {root}/; auth_basic private; auth_basic_user_file {work}/passwords; }}
                location /signed/ {{ alias {root}/; if ($arg_signature != s3cret) {{ return 403; }} }}
            }}
        }}""")
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or "nginx"
    with running([program, "-e", "stderr", "-c", str(work / "nginx.conf")], work / "nginx.log", port):
        yield Nginx(f"http://{HOST}:{port}", work / "access.log")


@dataclass
class S3:
    environment: dict[str, str]
    filer: str

    def put(self, key: str, content: bytes) -> None:
        request = urllib.request.Request(f"{self.filer}/buckets/{urllib.parse.quote(key)}", content, method="PUT")
        request.add_header("Content-Type", "application/octet-stream")
        until_it_works(lambda: DIRECT.open(request).close())


@contextlib.contextmanager
def seaweedfs(work: Path) -> Iterator[S3]:
    keys = {"accessKey": "tester", "secretKey": "s3cret/key+"}
    identity = {"name": "tester", "credentials": [keys], "actions": ["Read", "List"]}
    (work / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{suffix}" for part in ("master", "volume", "filer", "s3") for suffix in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    settings = ports | {"ip": HOST, "ip.bind": HOST, "s3.ip.bind": HOST, "s3.port.iceberg": 0, "dir": work}
    settings |= {"s3.config": work / "s3.json", "master.telemetry": "false", "master.volumeSizeLimitMB": 64}
    settings |= {"filer.localSocket": work / "filer.sock", "s3.localSocket": work / "s3.sock", "master.peers": "none"}
    command = ["weed", "server", "-s3", "-volume.max=100", *(f"-{name}={value}" for name, value in settings.items())]
    with running(command, work / "weed.log", ports["s3.port"]):
        environment = {"AWS_ACCESS_KEY_ID": keys["accessKey"], "AWS_SECRET_ACCESS_KEY": keys["secretKey"]}
        environment["AWS_ENDPOINT_URL"] = f"http://{HOST}:{ports['s3.port']}"
        yield S3(environment, f"http://{HOST}:{ports['filer.port']}")


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    breaks: bool = False  # half way through the body


@dataclass
class Seen:
    path: str
    headers: dict[str, str]


def part_of(content: bytes, request: Seen, version: str = "1") -> Reply:
    found = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers["range"])
    assert found is not None
    first, last = int(found[1]), min(int(found[2]), len(content) - 1)
    headers = {"Content-Range": f"bytes {first}-{last}/{len(content)}", "ETag": f'"{version}"'}
    return Reply(206, content[first : last + 1], headers)


@contextlib.contextmanager
def scripted(answer: Callable[[Seen], Reply]) -> Iterator[tuple[str, list[Seen]]]:
    """A server for what no real one can be made to do on cue. Yields its URL, and the requests that it gets."""
    seen: list[Seen] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            seen.append(request := Seen(self.path, {name.lower(): value for name, value in self.headers.items()}))
            reply = answer(request)
            if reply.status == 0:  # The server is down.
                return
            self.send_response(reply.status)
            for name, value in (reply.headers | {"Content-Length": str(len(reply.body))}).items():
                self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(reply.body[: len(reply.body) // 2] if reply.breaks else reply.body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}", seen
        finally:
            server.shutdown()
