"""The batch APIs of OpenAI and Anthropic, for the loopback server."""

import random
import time
from dataclasses import dataclass

import orjson
from aiohttp import web

from tests.hosted import formats, sdk_types


@dataclass
class Job:
    id: str
    lines: list  # of (custom id, Asked)
    created_at: float
    record: dict
    results: list | None = None
    status: str = "in_progress"


class BatchRoutes:
    def __init__(self, server):
        self.server = server
        self.jobs = {}
        self.files = {}
        self.held = False  # while true, no batch ends
        self.expire_after = None  # requests that the next batch finishes before it expires
        self.lose_confirmations = 0  # submissions that arrive, but whose reply does not
        self.most_queued = None  # requests that OpenAI lets wait at once

    def routes(self):
        return [
            web.post("/v1/files", self.upload),
            web.get("/v1/files/{id}/content", self.download),
            *(
                route
                for root in ("/v1/batches", "/v1/messages/batches")
                for route in (
                    web.post(root, self.create),
                    web.get(root, self.listing),
                    web.get(root + "/{id}", self.show),
                    web.post(root + "/{id}/cancel", self.cancel),
                )
            ),
            web.get("/v1/messages/batches/{id}/results", self.download),
        ]

    async def upload(self, request):
        form = await request.post()
        assert form["purpose"] == "batch"
        name = f"file-{len(self.files)}"
        with form["file"].file as file:
            self.files[name] = file.read()
        return web.json_response({"id": name, "object": "file"})

    async def download(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def create(self, request):
        body = await request.json()
        if "messages" in request.path:
            lines = [(line["custom_id"], "anthropic", line["params"]) for line in body["requests"]]
            body = {}
        else:
            lines = self._file_lines(body)
        assert len({key for key, _, _ in lines}) == len(lines)
        asked = [(key, self.server.receive(api, each, request)) for key, api, each in lines]
        job = Job(f"batch_{len(self.jobs)}", asked, time.time(), body)
        queued = sum(len(j.lines) for j in self.jobs.values() if j.status == "in_progress")
        if self.most_queued and queued + len(lines) > self.most_queued:
            job.status = "failed"
        self.jobs[job.id] = job
        if self.lose_confirmations:
            self.lose_confirmations -= 1
            request.transport.abort()
        return web.json_response(self._record(job))

    def _file_lines(self, body):
        if self.server.validate:
            from openai.types.batch_create_params import BatchCreateParams

            assert sdk_types.conforms(body, BatchCreateParams)
        lines = [orjson.loads(line) for line in self.files[body["input_file_id"]].splitlines()]
        assert {(line["method"], line["url"]) for line in lines} == {("POST", body["endpoint"])}
        api = body["endpoint"].split("/")[2]
        return [(line["custom_id"], api, line["body"]) for line in lines]

    async def listing(self, request):
        names = list(reversed(self.jobs))
        after = request.query.get("after") or request.query.get("after_id")
        names = names[names.index(after) + 1 :] if after else names
        page = [self._record(self.jobs[name]) for name in names[:2]]
        return web.json_response({"data": page, "has_more": len(names) > 2})

    async def show(self, request):
        if self.server.key and self.server.key not in str(dict(request.headers)):
            return web.json_response(formats.error("chat", 401, "The token expired."), status=401)
        if (job := self.jobs.get(request.match_info["id"])) is None:
            return web.json_response(formats.error("chat", 404, "No such batch."), status=404)
        if job.status == "in_progress" and not self.held:
            for _, asked in job.lines:
                asked.headers = request.headers  # A batch runs on the account, whatever its key.
            done, self.expire_after = self.expire_after, None
            self._end(job, "completed" if done is None else "expired", done)
        return web.json_response(self._record(job))

    async def cancel(self, request):
        assert not self.server.key or self.server.key in str(dict(request.headers))
        job = self.jobs[request.match_info["id"]]
        self._end(job, "cancelled", 0)
        return web.json_response(self._record(job))

    def cancel_as_owner(self, done):
        """As in the vendor's console, once so many requests of each open batch have run."""
        for job in self.jobs.values():
            if job.status == "in_progress":
                self._end(job, "cancelled", done)

    def _end(self, job, status, done):
        job.status, results = status, []
        for position, (key, asked) in enumerate(job.lines):
            outcome = None
            if done is None or position < done:
                asked.batched = True
                outcome = self.server.outcome(asked)
            results.append(self._result(key, asked.api, outcome, status))
        random.Random(0).shuffle(results)
        if not job.record:
            self.files[job.id] = formats.json_lines(results)
            return
        for name, good in (("output_file_id", True), ("error_file_id", False)):
            rows = [r for r in results if ((r["response"] or {}).get("status_code") == 200) == good]
            if rows:
                job.record[name] = f"{job.id}-{name}"
                self.files[job.record[name]] = formats.json_lines(rows)

    def _result(self, key, api, outcome, status):
        if api != "anthropic":
            response = outcome and {"status_code": outcome[0], "body": outcome[1]}
            error = None if outcome else {"code": f"batch_{status}", "message": status}
            return {"id": "batch_req", "custom_id": key, "response": response, "error": error}
        if outcome is None:
            result = {"type": status.replace("cancelled", "canceled")}
        elif outcome[0] == 200:
            result = {"type": "succeeded", "message": outcome[1]}
        else:
            result = {"type": "errored", "error": outcome[1]}
        line = {"custom_id": key, "result": result}
        if self.server.validate:
            from anthropic.types.messages import MessageBatchIndividualResponse

            MessageBatchIndividualResponse.model_validate(line)
        return line

    def _record(self, job):
        record = self._openai_record(job) if job.record else self._anthropic_record(job)
        if self.server.validate and job.record:
            from openai.types import Batch

            Batch.model_validate(record)
        elif self.server.validate:
            from anthropic.types.messages import MessageBatch

            MessageBatch.model_validate(record)
        return record

    def _openai_record(self, job):
        record = {"id": job.id, "object": "batch", "created_at": int(job.created_at)}
        if job.status == "failed":
            error = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}
            record["errors"] = {"data": [error]}
        return record | job.record | {"status": job.status}

    def _anthropic_record(self, job):
        counts = dict.fromkeys(["processing", "succeeded", "errored", "canceled", "expired"], 0)
        going = job.status == "in_progress"
        return {
            "id": job.id,
            "type": "message_batch",
            "created_at": formats.instant(job.created_at - time.time()),
            "expires_at": formats.instant(86_400),
            "cancel_initiated_at": formats.instant() if job.status == "cancelled" else None,
            "processing_status": "in_progress" if going else "ended",
            "request_counts": counts | {"processing" if going else "succeeded": len(job.lines)},
        }
