"""Stand-ins for the catalogues' hosts: a folder of real files, and a server on loopback."""

import hashlib
import shutil
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from benchmark.store.downloads import RemoteFile
from zoomkit.digests import sha256_of


@cache
def _by_size(folder):
    sizes = {}
    for path in (path for top in ("data", "weights") for path in (folder / top).rglob("*") if path.is_file()):
        sizes.setdefault(path.stat().st_size, []).append(path)
    return sizes


class Mirror:
    """A folder that holds files as HOST/PATH."""

    def __init__(self, folder, real=None):
        self.folder, self._real = folder, real

    def add(self, files):
        """Copies in those of these RemoteFiles that the real files have, by hash. Returns those that they lack."""
        lacking = []
        for file in files:
            alike = _by_size(self._real).get(file.size, ())
            if found := next((path for path in alike if file.has_digest(sha256_of(path))), None):
                (self.folder / file.place).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(found, self.folder / file.place)
            else:
                lacking.append(file)
        return lacking

    def publish(self, name, content, **more):
        """Returns a made-up RemoteFile, which the mirror now holds."""
        file = remote(f"https://example.invalid/{name}", content, **more)
        (self.folder / file.place).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / file.place).write_bytes(content)
        return file


def remote(url, content, **more):
    return RemoteFile(**{"url": url, "sha256": hashlib.sha256(content).hexdigest(), "size": len(content), **more})


class Host(ThreadingHTTPServer):
    """Serves `files` by their paths, with ranges. With `cut_after` it hangs up after so many bytes of each."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests, self.cut_after, self.has_ranges = {}, [], None, True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, name, content, **more):
        self.files[f"/{name}"] = content
        return remote(f"{self.url}/{name}", content, **more)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host, asked = self.server, self.headers["Range"]
        start = int(asked.removeprefix("bytes=").rstrip("-")) if asked and host.has_ranges else 0
        host.requests.append((self.path, start))
        content = host.files.get(unquote(self.path))
        if content is None or (start and start >= len(content)):
            self.send_error(404 if content is None else 416)
            return
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        self.wfile.write(content[start:][: host.cut_after])

    def log_message(self, *arguments):
        pass
