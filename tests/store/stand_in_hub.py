"""A Hugging Face hub on loopback, faithful enough for huggingface_hub's own client, with faults on demand."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urlsplit

COMMIT = "c0ffee" * 6 + "c0de"
TOKEN = "hf_stand_in"


class Hub:
    def __init__(self):
        self.repositories = {}  # owner/repo -> {file name: bytes}
        self.gated = set()
        self.requests = []  # (method, path, headers)
        self.faults = []  # One for each download in turn: "cut", "stall", "flip", "ignore range", or a status.
        self.released = threading.Event()
        # As on the real hub, large files come from a second server.
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Handler) for _ in range(2)]
        self.url, self.storage_url = (f"http://127.0.0.1:{server.server_port}" for server in self.servers)
        for server in self.servers:
            server.hub = self
            server.handle_error = lambda request, address: None  # Clients hang up on purpose.
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def downloads(self):
        return [headers for method, path, headers in self.requests if method == "GET" and path.startswith("/storage/")]

    def close(self):
        self.released.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server.hub, unquote(urlsplit(self.path).path)
        hub.requests.append((self.command, path, self.headers))
        route = re.fullmatch(r"/(api/models/|storage/)?([^/]+/[^/]+)(?:/(?:resolve|revision)/\w+)?/?(.*)", path)
        area, repository, name = route.groups() if route else (None, None, None)
        files = hub.repositories.get(repository)
        if files is None:
            return self.reply(401, {"X-Error-Code": "RepoNotFound"})
        if area == "api/models/":
            info = {"id": repository, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
            headers = {"Content-Type": "application/json", "X-HF-Warning": "unauthenticated; You have no token"}
            return self.reply(200, headers, json.dumps(info).encode())
        if area == "storage/":
            return self.send_file(files[name])
        if repository in hub.gated and self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply(401, {"X-Error-Code": "GatedRepo"})
        if name not in files:
            return self.reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT})
        data, headers = files[name], {"X-Repo-Commit": COMMIT}
        if not name.endswith((".gguf", ".safetensors")):
            git_hash = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
            return self.reply(200, {**headers, "ETag": f'"{git_hash}"'}, data)
        headers |= {"X-Linked-Etag": f'"{hashlib.sha256(data).hexdigest()}"', "X-Linked-Size": len(data)}
        return self.reply(302, {**headers, "Location": f"{hub.storage_url}/storage/{repository}/{quote(name)}"})

    do_HEAD = do_GET

    def send_file(self, data):
        hub = self.server.hub
        fault = hub.faults.pop(0) if hub.faults and self.command == "GET" else None
        if isinstance(fault, int):
            return self.reply(fault, {})
        if fault == "flip":
            data = data[:-1] + bytes([data[-1] ^ 1])
        start = 0 if fault == "ignore range" else int(re.search(r"\d+", self.headers["Range"] or "0")[0])
        headers = {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"} if start else {}
        body = data[start:]
        sent = body[: len(body) // 2] if fault in ("cut", "stall") else body
        self.reply(206 if start else 200, {**headers, "Content-Length": len(body)}, sent)
        if fault == "stall":
            hub.released.wait(60)
        return None

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
