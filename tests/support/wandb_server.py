"""As much of wandb's server as a run and a report need, on the loopback address."""

import gzip
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "0123456789abcdef" * 2 + "01234567"


class WandbServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.down = f"http://127.0.0.1:{self.server_port}", False
        self.runs, self.history = defaultdict(dict), defaultdict(dict)
        self.exit_codes, self.reports = {}, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def rows(self, run):
        return [json.loads(line) for _, line in sorted(self.history[run].items())]

    def config(self, run):
        return {key: each["value"] for key, each in json.loads(self.runs[run]["config"]).items()}

    def stream(self, run, body):
        if chunk := body.get("files", {}).get("wandb-history.jsonl"):
            self.history[run].update(enumerate(chunk["content"], chunk["offset"]))
        if body.get("complete"):
            self.exit_codes[run] = body["exitcode"]
        return {}

    def answer(self, query, variables):
        project = {
            "id": "p",
            "name": "cd3t",
            "internalId": "p",
            "entity": {"id": "e", "name": "lab"},
        }
        if "upsertBucket" in query:
            name = variables.get("name") or variables["id"]
            self.runs[name].update({key: value for key, value in variables.items() if value})
            bucket = {"id": name, "name": name, "displayName": name, "project": project}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if "createRunFiles" in query:
            return {"createRunFiles": {"runID": variables["run"], "uploadHeaders": [], "files": []}}
        if "RunResumeStatus" in query:
            return {"model": {**project, "bucket": self.resume_status(variables["name"])}}
        if "upsertView" in query:
            self.reports.append(json.loads(variables["spec"]))
            view = {"id": "r", "name": "r", "displayName": variables["displayName"], "type": "runs"}
            view |= {"description": "", "project": {**project, "entityName": "lab"}}
            return {"upsertView": {"view": {**view, "spec": variables["spec"]}, "inserted": True}}
        edge = {
            "node": {
                **project,
                "entityName": "lab",
                "createdAt": "",
                "isBenchmark": False,
                "user": None,
            }
        }
        viewer = {"id": "u", "entity": "lab", "username": "lab", "name": "lab", "flags": "{}"}
        viewer |= {"email": "", "admin": False, "deletedAt": None, "apiKeys": None}
        return {
            "viewer": {**viewer, "teams": {"edges": []}},
            "serverInfo": {"features": []},
            "project": project,
            "models": {"edges": [edge], "pageInfo": {"endCursor": None, "hasNextPage": False}},
        }

    def resume_status(self, run):
        if run not in self.runs:
            return None
        lines = [line for _, line in sorted(self.history[run].items())]
        return {
            **{"id": run, "name": run, "config": self.runs[run]["config"], "tags": []},
            **{"historyLineCount": len(lines), "historyTail": json.dumps(lines[-1:])},
            **{"eventsLineCount": 0, "eventsTail": "[]", "logLineCount": 0},
            **{"summaryMetrics": "{}", "wandbConfig": '{"t": 1}'},
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.down:
            return self.send_error(503)
        body = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] else body)
        if found := re.search(r"/([^/]+)/file_stream", self.path):
            reply = self.server.stream(found[1], body)
        else:
            reply = {"data": self.server.answer(body["query"], body.get("variables") or {})}
        content = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
