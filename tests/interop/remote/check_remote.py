#!/usr/bin/env python3
"""Open checkpoints from servers on 127.0.0.1: WSCOPE=build/bin/wscope check_remote.py [unittest's arguments].

Needs nginx, and SeaweedFS's `weed` on the PATH.
"""

import filecmp
import itertools
import json
import os
import random
import shutil
import struct
import subprocess
import tempfile
import unittest
import urllib.parse
from pathlib import Path
from typing import Any

import servers
from servers import Reply, Seen, part_of, scripted

CORPUS = Path(__file__).resolve().parents[2] / "fixtures" / "corpus"
WSCOPE = Path(os.environ.get("WSCOPE", "build/bin/wscope")).resolve()
CASES = """st-unicode-keys pt-views pt-deflated pt-legacy npz-compressed gguf-split hf-sharded hf-trainer-checkpoint
    dcp-zstd fsdp-accelerate zero-stage3-bf16 ranks-fsdp2 xla-xser offload-safetensors""".split()
COMMIT = "0123456789abcdef" * 2 + "01234567"


def opened(case: str) -> str:
    return f"{case}/{json.loads((CORPUS / case / 'expected.json').read_text())['open']}"


def write_model(path: Path, tensors: int, each: int, filled: bool = True) -> Path:
    entry = {"dtype": "U8", "shape": [each]}
    header = json.dumps({f"w{i}": entry | {"data_offsets": [i * each, (i + 1) * each]} for i in range(tensors)})
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header.encode())
        noise = random.Random(0).randbytes(each + tensors) if filled else b""
        file.writelines(noise[i : i + each] for i in range(tensors))
        file.truncate(8 + len(header) + tensors * each)
    return path


class RemoteTest(unittest.TestCase):
    def setUp(self) -> None:
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # Nothing of the user's own tokens, caches or proxies, and no Hub but a dead port of this machine.
        self.environment = {"HOME": str(self.work), "HF_ENDPOINT": f"http://{servers.HOST}:{servers.free_ports(1)[0]}"}

    def wscope(self, *arguments: object, status: int = 0) -> str:
        command = [str(word) for word in (WSCOPE, *arguments)]
        run = subprocess.run(command, env=self.environment, cwd=self.work, capture_output=True, text=True, timeout=120)
        self.assertEqual(run.returncode, status, run.stderr)
        self.assertNotIn("s3cret", run.stdout + run.stderr)
        return run.stderr if status == 2 else run.stdout

    def listing(self, location: object) -> Any:
        return json.loads(self.wscope("list", location, "--json", "--sha256"))

    def assert_lists_as(self, url: str, path: Path) -> None:
        self.assertEqual(self.listing(url), self.listing(path), url)

    def assert_refused(self, url: str, words: str) -> None:
        self.assertIn(words, self.wscope("list", url, "--sha256", status=2))


class WebServer(RemoteTest):
    def setUp(self) -> None:
        super().setUp()
        self.root = self.work / "root"
        self.root.mkdir()
        (self.root / "corpus").symlink_to(CORPUS)
        self.server = self.enterContext(servers.nginx(self.root, self.work))

    def test_every_format_opens(self) -> None:
        for case in CASES:
            self.assert_lists_as(f"{self.server.url}/listed/corpus/{opened(case)}", CORPUS / opened(case))

    def test_a_folder_opens_with_no_listing(self) -> None:
        for case in ("hf-sharded", "dcp-threads", "zero-stage2-fp32", "gguf-split"):
            self.assert_lists_as(f"{self.server.url}/unlisted/corpus/{opened(case)}/", CORPUS / opened(case))

    def test_listing_gigabytes_transfers_kilobytes(self) -> None:
        write_model(self.root / "large model.safetensors", 500, 10_000_000, filled=False)
        self.assertIn("w499", self.wscope("list", f"{self.server.url}/listed/large%20model.safetensors"))
        self.assertLess(sum(self.server.take_transfers().values()), 100_000)

    def test_converting_gigabytes_gives_the_same_bytes_and_fetches_once(self) -> None:
        model = write_model(self.root / "w.safetensors", 230, 9_000_001)
        self.wscope("convert", f"{self.server.url}/listed/w.safetensors", "remote.pt")
        self.assertLess(sum(self.server.take_transfers().values()), 1.05 * model.stat().st_size)
        self.wscope("convert", model, "local.pt")
        self.assertTrue(filecmp.cmp(self.work / "remote.pt", self.work / "local.pt", shallow=False))
        self.wscope("diff", f"{self.server.url}/listed/w.safetensors", "local.pt")

    def test_only_one_weight_format_is_fetched(self) -> None:
        self.wscope("convert", f"{self.server.url}/listed/corpus/hf-bin-and-safetensors/model", "out")
        self.assertLessEqual(
            sum(n for path, n in self.server.take_transfers().items() if path.endswith("model.bin")), 1
        )
        self.assertTrue((self.work / "out" / "config.json").is_file())

    def test_each_refusal_has_its_own_message(self) -> None:
        write_model(self.root / "w.safetensors", 2, 1_000_000)
        self.assert_refused(f"{self.server.url}/no-ranges/w.safetensors", "ignores Range")
        self.assert_refused(f"{self.server.url}/listed/absent.safetensors", "no such file")
        self.assert_refused(f"{self.server.url}/private/w.safetensors", "denies access")

    def test_secrets_in_a_url_are_used_and_never_shown(self) -> None:
        model = write_model(self.root / "w.safetensors", 2, 100_000)
        private = self.server.url.replace("//", "//me:s3cret@") + "/private"
        for url in (f"{private}/w.safetensors", f"{self.server.url}/signed/w.safetensors?signature=s3cret"):
            self.assert_lists_as(url, model)
            self.wscope("audit", url, "--report", report := self.work / f"{len(url)}.html")
            self.assertNotIn("s3cret", report.read_text())
            self.assert_refused(url.replace("w.safe", "absent.safe"), "no such file")


class UnreliableServer(RemoteTest):
    def setUp(self) -> None:
        super().setUp()
        self.model = write_model(self.work / "w.safetensors", 2, 100_000)

    def test_busy_answers_and_broken_connections_are_retried(self) -> None:
        turns = itertools.chain([429, 0, 503, 0, -1], itertools.repeat(0))

        def answer(request: Seen) -> Reply:
            if not request.path.endswith("/w"):
                return Reply(404)
            reply, turn = part_of(self.model.read_bytes(), request), next(turns)
            reply.breaks = turn < 0
            return Reply(turn, headers={"Retry-After": "0"}) if turn > 0 else reply

        url, _ = self.enterContext(scripted(answer))
        self.assert_lists_as(f"{url}/w", self.model)

    def test_a_file_that_changes_is_noticed(self) -> None:
        def answer(request: Seen) -> Reply:
            version = "1" if request.headers.get("range", "").startswith("bytes=0-") else "2"
            return part_of(self.model.read_bytes(), request, version) if request.path == "/w" else Reply(404)

        url, _ = self.enterContext(scripted(answer))
        self.assert_refused(f"{url}/w", "changed")

    def test_a_proxy_is_used(self) -> None:
        target = self.environment["HF_ENDPOINT"] + "/w"
        del self.environment["HF_ENDPOINT"]
        content = self.model.read_bytes()
        proxy, _ = self.enterContext(
            scripted(lambda seen: part_of(content, seen) if seen.path == target else Reply(404))
        )
        self.environment["http_proxy"] = proxy
        self.assert_lists_as(target, self.model)


class Hub(RemoteTest):
    """The routes, paging and error codes are those that huggingface_hub uses."""

    model = CORPUS / "hf-sharded" / "model"

    def setUp(self) -> None:
        super().setUp()
        self.storage, self.stored = self.enterContext(
            scripted(lambda request: part_of((self.model / request.path[1:]).read_bytes(), request))
        )
        self.url, self.seen = self.enterContext(scripted(self.answer))
        self.environment["HF_ENDPOINT"] = self.url

    def answer(self, request: Seen) -> Reply:
        path, _, query = request.path.partition("?")
        if "/gated/resolve/" in path and request.headers.get("authorization") != "Bearer s3cret":
            return Reply(401, headers={"X-Error-Code": "GatedRepo"})
        if "/absent/" in path:
            return Reply(401)
        if path.endswith("/revision/main"):
            return Reply(body=json.dumps({"sha": COMMIT}).encode())
        if path.endswith(f"/tree/{COMMIT}"):
            files, page = sorted(self.model.iterdir()), int(urllib.parse.parse_qs(query).get("cursor", ["0"])[0])
            rows = [{"type": "file", "path": file.name, "size": file.stat().st_size} for file in files[page : page + 2]]
            link = {"Link": f'<{self.url}{path}?cursor={page + 2}>; rel="next"'} if page + 2 < len(files) else {}
            return Reply(body=json.dumps(rows).encode(), headers=link)
        if f"/resolve/{COMMIT}/" in path:
            return Reply(302, headers={"Location": f"{self.storage}/{path.rpartition('/')[2]}"})
        return Reply(404, headers={"X-Error-Code": "RevisionNotFound"})

    def fill_cache(self) -> None:
        cache = self.work / ".cache" / "huggingface" / "hub" / "models--org--open"
        shutil.copytree(self.model, cache / "snapshots" / COMMIT)
        (cache / "refs").mkdir()
        (cache / "refs" / "main").write_text(COMMIT)

    def test_a_name_or_a_link_opens_the_pinned_revision(self) -> None:
        for location in ("hf://org/open", "hf://org/open@main/", f"{self.url}/org/open/blob/main/config.json"):
            self.assert_lists_as(location, self.model)

    def test_the_token_goes_to_the_hub_alone(self) -> None:
        self.assert_refused("hf://org/gated", "gated")
        (self.work / ".cache" / "huggingface").mkdir(parents=True)
        (self.work / ".cache" / "huggingface" / "token").write_text("s3cret\n")
        self.assert_lists_as("hf://org/gated", self.model)
        self.environment["HF_TOKEN"] = "another"
        self.assert_refused("hf://org/gated", "gated")
        self.assertEqual({request.headers.get("authorization") for request in self.stored}, {None})

    def test_what_is_missing_is_named(self) -> None:
        self.assert_refused("hf://org/absent", "no such model")
        self.assert_refused("hf://org/open@v9", "no such revision")
        self.assert_refused("hf://org/open/absent.bin", "no such file")

    def test_cached_files_are_not_fetched(self) -> None:
        self.fill_cache()
        self.assert_lists_as("hf://org/open", self.model)
        self.assertEqual(self.stored, [])

    def test_offline_mode_and_local_paths_ask_nothing(self) -> None:
        self.listing(self.model)
        self.environment["HF_HUB_OFFLINE"] = "1"
        self.assert_refused("hf://org/open", "HF_HUB_OFFLINE")
        self.fill_cache()
        self.assert_lists_as("hf://org/open", self.model)
        self.assertEqual(self.seen, [])


class S3(RemoteTest):
    server: servers.S3

    @classmethod
    def setUpClass(cls) -> None:
        cls.server = cls.enterClassContext(
            servers.seaweedfs(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        )
        for file in (file for case in CASES for file in (CORPUS / case).rglob("*") if file.is_file()):
            cls.server.put(f"bucket/my runs+é/{file.relative_to(CORPUS)}", file.read_bytes())

    def setUp(self) -> None:
        super().setUp()
        self.environment |= self.server.environment

    def test_every_format_opens(self) -> None:
        for case in CASES:
            self.assert_lists_as(f"s3://bucket/my runs+é/{opened(case)}", CORPUS / opened(case))

    def test_a_listing_of_several_pages_is_read_to_its_end(self) -> None:
        for number in range(1100):
            self.server.put(f"bucket/crowded/log-{number}", b"x")
        model = write_model(self.work / "weights.safetensors", 3, 1_000_000)
        self.server.put("bucket/crowded/weights.safetensors", model.read_bytes())
        self.assert_lists_as("s3://bucket/crowded/", model)

    def test_keys_come_from_a_profile_too(self) -> None:
        names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
        lines = [f"{name.lower()} = {self.environment.pop(name)}" for name in names]
        self.assert_refused(url := f"s3://bucket/my runs+é/{opened('pt-views')}", "denies access")
        (self.work / ".aws").mkdir()
        (self.work / ".aws" / "credentials").write_text("\n".join(["[default]", "[work]", *lines]))
        self.environment["AWS_PROFILE"] = "work"
        self.assert_lists_as(url, CORPUS / opened("pt-views"))

    def test_what_is_missing_is_named(self) -> None:
        self.assert_refused("s3://bucket/absent.pt", "no such file")
        self.assert_refused("s3://absent/w.pt", "no such bucket")


if __name__ == "__main__":
    unittest.main()
