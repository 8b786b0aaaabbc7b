"""Each cause of a failed download has its own message. The hub is a mock server on loopback."""

import json
import os
import subprocess
import sys
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

# The repository's name selects the mock server's behaviour.
EXPECTED_MESSAGES = {
    "gated": "is gated",
    "gated-weights": "is gated",
    "short-response": "was truncated",
    "closed-connection": "was truncated",
    "absent": "Check its name and your connection",
}
# huggingface_hub reads HF_ENDPOINT on import, so the client is a subprocess.
CLIENT_SCRIPT = """
import json, sys, time
from vaxx.exceptions import UnavailableResourceError
from vaxx.text.encoders import load_encoder

time.sleep = lambda seconds: None  # skips the delay between retries
messages = {}
for repository in sys.argv[1:]:
    try:
        load_encoder(f"owner/{repository}")
    except UnavailableResourceError as error:
        messages[repository] = str(error)
print(json.dumps(messages))
"""


class MockHubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        repository, path = self.path.split("/")[2], self.server.directory / Path(self.path).name
        is_weights = path.name == "model.safetensors"
        if repository == "gated" or (repository == "gated-weights" and path.name != "config.json"):
            return self.write_response(401, {"X-Error-Code": "GatedRepo"})
        if repository == "absent":
            return self.write_response(404, {"X-Error-Code": "RepoNotFound"})
        if not path.is_file():
            return self.write_response(404, {"X-Error-Code": "EntryNotFound"})
        body = path.read_bytes()
        headers = {"ETag": f'"{sha1(body).hexdigest()}"', "Content-Length": len(body)}
        if is_weights and self.command == "GET":
            body = b"" if "Range" in self.headers else body[: len(body) // 2]
            if repository == "short-response":
                headers["Content-Length"] = len(body)
        self.write_response(200, headers, body)

    do_HEAD = do_GET

    def write_response(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in ({"X-Repo-Commit": "a" * 40, "Content-Length": 0} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)


@pytest.fixture(scope="module")
def error_messages(tiny_encoder, tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler) as server:
        server.directory = Path(tiny_encoder)
        Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))
        }
        environment |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path_factory.mktemp("hub")),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-c", CLIENT_SCRIPT, *EXPECTED_MESSAGES]
        try:
            return json.loads(subprocess.check_output(command, env=environment, timeout=300))
        finally:
            server.shutdown()


@pytest.mark.parametrize("repository", EXPECTED_MESSAGES)
def test_download_error_names_its_cause(error_messages, repository):
    assert EXPECTED_MESSAGES[repository] in error_messages[repository]
