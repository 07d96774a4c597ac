"""A reader of offline W&B runs, and a stand-in for the W&B server on loopback."""

import itertools
import json
import re
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml
from wandb.proto.wandb_internal_pb2 import Record


def wandb_records(path):
    """An offline run is a log of 32 kB blocks of chunks, which join into protobuf records."""
    data, at, pending = path.read_bytes(), 7, b""
    while at + 7 <= len(data):
        if (left := -at % 32768) and left < 7:
            at += left
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        pending, at = pending + data[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):
            yield Record.FromString(pending)
            pending = b""


class Server(ThreadingHTTPServer):
    """Hands out a grid, and keeps what each run streams."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.config, self.waiting, self.given, self.streams, self.down = "", [], {}, {}, False
        self.runs, self.uploads, self.is_hopeless = {}, set(), lambda history: False
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def kill(self):
        self.shutdown()
        self.server_close()

    def restart(self):
        super().__init__(self.server_address, _Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def history(self, run):
        lines = {}
        for post in list(self.streams.get(run, ())):
            if chunk := post.get("files", {}).get("wandb-history.jsonl"):
                lines |= dict(enumerate(chunk["content"], start=chunk["offset"]))
        return [json.loads(line) for _, line in sorted(lines.items())]

    def trainings(self):
        return [name for name, run in self.runs.items() if run.get("jobType") == "train"]

    def _resumable(self, run):
        history = [json.dumps(row) for row in self.history(run)]
        counts = {"historyLineCount": len(history), "logLineCount": 0, "eventsLineCount": 0}
        tails = {"historyTail": json.dumps(history[-1:]), "eventsTail": "[]", "summaryMetrics": "{}"}
        return {"id": run, "name": run, "config": "{}", "wandbConfig": '{"t": 1}', "tags": [], **counts, **tails}

    def answer(self, operation, variables):
        project = {"id": "p", "name": "zoombench", "entity": {"id": "e", "name": "lab"}}
        if operation == "UpsertSweep":
            self.config = variables["config"]
            parameters = yaml.safe_load(self.config)["parameters"]
            axes = [[(key, {"value": v}) for v in p.get("values", [p.get("value")])] for key, p in parameters.items()]
            self.waiting = [dict(point) for point in itertools.product(*axes)]
            return {"upsertSweep": {"sweep": {"name": "abc123", "project": project}, "configValidationWarnings": []}}
        if operation == "Heartbeat":
            return {"agentHeartbeat": {"agent": {"id": "a"}, "commands": json.dumps(self._commands(variables))}}
        if operation == "RunResumeStatus":
            run = variables["name"]
            return {"model": project | {"bucket": self._resumable(run) if run in self.runs else None}}
        if operation == "UpsertBucket":
            self.runs.setdefault(variables.get("name"), variables)
            bucket = {"id": variables.get("name"), "name": variables.get("name"), "project": project, "config": "{}"}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if operation == "CreateRunFiles":
            self.uploads.update(variables["files"])
            files = [{"name": name, "uploadUrl": f"{self.url}/upload"} for name in variables["files"]]
            return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
        sweep = {"id": "s", "name": "abc123", "state": "RUNNING", "config": self.config, "runs": {"edges": []}}
        artifact = {"id": "a", "state": "COMMITTED", "artifactSequence": {"latestArtifact": None}}
        return {
            "Viewer": {
                "viewer": {"id": "v", "entity": "lab", "username": "lab", "flags": "{}", "teams": {"edges": []}}
            },
            "SweepWithRuns": {"project": {"sweep": sweep}},
            "GetSweep": {"project": {"sweep": sweep}},
            "ArtifactType": {"project": None},
            "CreateAgent": {"createAgent": {"agent": {"id": "a"}}},
            "CreateArtifact": {"createArtifact": {"artifact": artifact}},
        }.get(operation, {})

    def _commands(self, variables):
        if running := json.loads(variables["runState"]):
            return [{"type": "stop", "run_id": name} for name in running if self.is_hopeless(self.history(name))]
        if not self.waiting:
            return [{"type": "exit"}]
        name = f"run{len(self.given)}"
        self.given[name] = self.waiting.pop(0)
        return [{"type": "run", "run_id": name, "program": "", "args": self.given[name]}]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, reply = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), {}
        with self.server.lock:
            if self.path.endswith("/file_stream"):
                self.server.streams.setdefault(self.path.split("/")[-2], []).append(body)
            else:
                operation = re.search(r"(?:query|mutation) (\w+)", body["query"])[1]
                reply = {"data": self.server.answer(operation, body.get("variables") or {})}
        self._send(reply)

    def do_PUT(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self._send({})

    def _send(self, reply):
        data = json.dumps(reply).encode()
        self.send_response(403 if self.server.down else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
