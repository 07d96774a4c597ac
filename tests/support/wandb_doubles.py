"""A reader of offline W&B runs, and a stand-in for the W&B server on loopback."""

import itertools
import json
import re
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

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


def offline_runs(out="runs"):
    """Each offline run's record and its rows of history, by its name, which no two may share."""
    runs = {}
    for path in Path(out).glob("wandb/offline-run-*/*.wandb"):
        records = list(wandb_records(path))
        run = next(record.run for record in records if record.HasField("run"))
        rows = [{i.key or ".".join(i.nested_key): json.loads(i.value_json) for i in r.history.item} for r in records]
        assert run.display_name not in runs
        runs[run.display_name] = run, [row for row in rows if row], path.parent
    return runs


class Server(ThreadingHTTPServer):
    """Hands out a grid, and keeps what each run streams."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.config, self.waiting, self.given, self.streams, self.down = "", [], {}, {}, False
        self.runs, self.uploads, self.is_hopeless = {}, set(), lambda history: False
        self.deleted, self.heard, self.artifact_files = set(), [], {}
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
        return self.of_type("train")

    def of_type(self, job_type):
        return [name for name, run in self.runs.items() if run.get("jobType") == job_type]

    def delete(self, run):
        """Its ID is refused from now on, as W&B's server does."""
        self.deleted.add(run)
        del self.runs[run]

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
        if operation == "CreateArtifactFiles":
            names = [file["name"] for file in variables["input"]["artifactFiles"]]
            edges = [{"node": {"uploadUrl": f"{self.url}/artifact/{name}", "artifact": {"id": "a"}}} for name in names]
            return {"createArtifactFiles": {"files": {"edges": edges}}}
        manifest = {"artifactManifest": {"id": "m", "file": {"uploadUrl": f"{self.url}/upload", "uploadHeaders": []}}}
        sweep = {"id": "s", "name": "abc123", "state": "RUNNING", "config": self.config, "runs": {"edges": []}}
        artifact = {"id": "a", "state": "PENDING", "artifactSequence": {"latestArtifact": None}}
        return {
            "Viewer": {
                "viewer": {"id": "v", "entity": "lab", "username": "lab", "flags": "{}", "teams": {"edges": []}}
            },
            "SweepWithRuns": {"project": {"sweep": sweep}},
            "GetSweep": {"project": {"sweep": sweep}},
            "ArtifactType": {"project": None},
            "CreateAgent": {"createAgent": {"agent": {"id": "a"}}},
            "CreateArtifact": {"createArtifact": {"artifact": artifact}},
            "CreateArtifactManifest": {"createArtifactManifest": manifest},
            "UpdateArtifactManifest": {"updateArtifactManifest": manifest},
            "CommitArtifact": {"commitArtifact": {"artifact": artifact}},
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
    def _body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.heard.append(body)
        return body

    def do_POST(self):
        body, reply, status = json.loads(self._body()), {}, 200
        with self.server.lock:
            if self.path.endswith("/file_stream"):
                self.server.streams.setdefault(self.path.split("/")[-2], []).append(body)
            else:
                operation, variables = (
                    re.search(r"(?:query|mutation) (\w+)", body["query"])[1],
                    body.get("variables") or {},
                )
                if operation == "UpsertBucket" and variables.get("name") in self.server.deleted:
                    reply, status = {"errors": [{"message": "this run was previously created and deleted"}]}, 409
                else:
                    reply = {"data": self.server.answer(operation, variables)}
        self._send(reply, status)

    def do_PUT(self):
        body = self._body()
        if self.path.startswith("/artifact/"):
            self.server.artifact_files[self.path.removeprefix("/artifact/")] = body
        self._send({})

    def _send(self, reply, status=200):
        data = json.dumps(reply).encode()
        self.send_response(403 if self.server.down else status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
