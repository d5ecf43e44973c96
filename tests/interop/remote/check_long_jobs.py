#!/usr/bin/env python3
"""Long downloads from servers that behave as the Hub and S3 do: WSCOPE=build/bin/wscope check_long_jobs.py."""

import filecmp
import itertools
import json
import mmap
import signal
import subprocess
import time
import unittest
import urllib.parse

from check_remote import COMMIT, WSCOPE, RemoteTest, write_model
from servers import HOST, Reply, free_ports, part_of, scripted

MEGABYTES = 1000
OUTAGE_SECONDS = 60


class LongJob(RemoteTest):
    def make_model(self, megabytes):
        self.model = write_model(self.work / "w.safetensors", megabytes // 10, 10_000_000)
        self.content = mmap.mmap(self.enterContext(self.model.open("rb")).fileno(), 0, prot=mmap.PROT_READ)

    def assert_converts(self, location):
        command = [WSCOPE, "convert", location, "remote.pt"]
        run = subprocess.run(command, env=self.environment, cwd=self.work, capture_output=True, text=True, timeout=400)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.wscope("convert", self.model, "local.pt")
        self.assertTrue(filecmp.cmp(self.work / "remote.pt", self.work / "local.pt", shallow=False))
        return run.stderr


class Hub(LongJob):
    """A signed link is bound to the Range that was sent to /resolve/, and expires."""

    def setUp(self):
        super().setUp()
        self.generation, self.resolves, self.limited_until = 1, 0, 0
        self.served, self.trouble = itertools.count(1), lambda count: None
        self.storage, _ = self.enterContext(scripted(self.store))
        self.environment["HF_ENDPOINT"], _ = self.enterContext(scripted(self.answer))

    def answer(self, request):
        path = request.path.partition("?")[0]
        if "/broken/" in path:
            return Reply(403, headers={"X-Error-Message": "Your storage is over its quota"})
        if path.endswith("/revision/main"):
            return Reply(body=json.dumps({"sha": COMMIT}).encode())
        if path.endswith((f"/models/org/m/tree/{COMMIT}", "/api/buckets/org/b/tree")):
            row = {"type": "file", "path": "w.safetensors", "size": len(self.content), "xetHash": "first"}
            return Reply(body=json.dumps([row]).encode())
        if path not in (f"/org/m/resolve/{COMMIT}/w.safetensors", "/buckets/org/b/resolve/w.safetensors"):
            return Reply(404)
        self.resolves += 1
        if time.monotonic() < self.limited_until:
            return Reply(429, headers={"RateLimit": '"resolvers";r=0;t=12'})
        query = urllib.parse.urlencode({"generation": self.generation, "range": request.headers.get("range", "any")})
        digest = "first" if self.generation == 1 else "second"
        return Reply(302, headers={"Location": f"{self.storage}/blob?{query}", "X-Xet-Hash": digest})

    def store(self, request):
        if reply := self.trouble(next(self.served)):
            return reply
        query = dict(urllib.parse.parse_qsl(request.path.partition("?")[2]))
        is_valid = int(query["generation"]) == self.generation and query["range"] in ("any", request.headers["range"])
        return part_of(self.content, request) if is_valid else Reply(403)

    def test_a_conversion_survives_an_outage_a_limit_and_an_expired_link(self):
        self.make_model(MEGABYTES)
        down_until = 0

        def trouble(count):
            nonlocal down_until
            if count == 60:
                down_until = time.monotonic() + OUTAGE_SECONDS
            if count == 260:
                self.generation, self.limited_until = 2, time.monotonic() + 11
            return Reply(0) if time.monotonic() < down_until else None

        self.trouble = trouble
        self.assertIn("aiting for", self.assert_converts("hf://org/m/w.safetensors"))
        self.assertEqual((self.generation, self.resolves), (2, 3))

    def test_a_wait_can_be_cancelled(self):
        self.make_model(20)
        self.trouble = lambda count: Reply(503) if count > 3 else None
        command = [WSCOPE, "stats", "hf://org/m/w.safetensors"]
        with subprocess.Popen(command, env=self.environment, stderr=subprocess.PIPE, text=True) as job:
            self.assertIn("aiting for", job.stderr.readline())
            job.send_signal(signal.SIGINT)
            self.assertIn("cancelled", job.communicate(timeout=20)[1])

    def test_a_bucket_opens_and_a_change_to_it_is_noticed(self):
        self.make_model(20)
        self.assert_lists_as("hf://buckets/org/b/w.safetensors", self.model)
        self.generation = 2
        self.assert_refused("hf://buckets/org/b/w.safetensors", "changed")

    def test_the_hubs_own_message_is_shown(self):
        self.assert_refused("hf://org/broken", "over its quota")

    def test_a_cached_commit_opens_with_no_hub(self):
        folder = self.work / ".cache/huggingface/hub/models--org--m/snapshots" / COMMIT
        folder.mkdir(parents=True)
        write_model(folder / "model.safetensors", 2, 100)
        self.environment["HF_ENDPOINT"] = f"http://{HOST}:{free_ports(1)[0]}"
        self.assert_lists_as(f"hf://org/m@{COMMIT}", folder)


class S3(LongJob):
    def setUp(self):
        super().setUp()
        self.key, self.served, self.change_at = "first", itertools.count(1), 0
        self.url, self.seen = self.enterContext(scripted(self.answer))
        (self.work / ".aws").mkdir()
        self.issue_keys()

    def issue_keys(self):
        for name, text in {
            "keys.json": json.dumps({"Version": 1, "AccessKeyId": self.key, "SecretAccessKey": "s3cret"}),
            ".aws/credentials": f"[plain]\naws_access_key_id = {self.key}\naws_secret_access_key = s3cret\n",
        }.items():
            (self.work / "new").write_text(text)
            (self.work / "new").replace(self.work / name)

    def use(self, profile, *lines):
        text = [
            f"[profile {profile}]",
            "services = own",
            *lines,
            "[services own]",
            "s3 =",
            f"  endpoint_url = {self.url}",
        ]
        (self.work / ".aws/config").write_text("\r\n".join(text))
        self.environment["AWS_PROFILE"] = profile

    def answer(self, request):
        if next(self.served) == self.change_at:
            self.key = "second"
            self.issue_keys()
        if f"Credential={self.key}/" not in request.headers.get("authorization", ""):
            return Reply(400, b"<Error><Code>ExpiredToken</Code></Error>")
        if "list-type" in request.path:
            return Reply(403)
        return part_of(self.content, request) if request.path.endswith("/w.safetensors") else Reply(404)

    def test_a_conversion_survives_new_keys_in_the_file(self):
        self.make_model(MEGABYTES)
        self.change_at = 100
        self.use("plain")
        self.assert_converts("s3://bucket/w.safetensors")
        self.assertEqual(self.key, "second")

    def test_a_process_is_run_again_for_new_keys(self):
        self.make_model(100)
        self.change_at = 40
        self.use("process", "credential_process = /bin/cat keys.json")
        self.assert_converts("s3://bucket/w.safetensors")
        self.assertEqual(self.key, "second")

    def test_the_bucket_can_be_in_the_hosts_name(self):
        self.make_model(10)
        self.environment["http_proxy"], self.url = self.url, "http://storage.localhost"
        self.use("plain", "s3 =", "  addressing_style = virtual")
        self.assert_lists_as("s3://bucket/w.safetensors", self.model)
        self.assertEqual({request.headers["host"] for request in self.seen}, {"bucket.storage.localhost"})

    def test_a_profile_that_gives_no_keys_is_never_anonymous(self):
        for lines, words in (
            ("credential_process = false", "gave no keys"),
            ("role_arn = arn:aws:iam::1:role/r", "role_arn"),
        ):
            self.use("other", lines)
            self.assert_refused("s3://bucket/w.safetensors", words)
        self.environment["AWS_PROFILE"] = "othre"
        self.assert_refused("s3://bucket/w.safetensors", "no profile called 'othre'")
        self.assertEqual(self.seen, [])


if __name__ == "__main__":
    unittest.main()
