"""What Cloud Storage does about storage classes and times, laid over the emulator's replies."""

import json
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, unquote, urlsplit

_COMPOSE = re.compile(r"/storage/v1/b/([^/]+)/o/[^/]+/compose")
_REWRITE = re.compile(r"/storage/v1/b/([^/]+)/o/([^/]+)/rewriteTo/.*")


@dataclass
class _Object:
    generation: str
    storage_class: str
    updated_us: int


class Rules:
    def __init__(self):
        self.defaults = {}
        """By bucket's URL, the class of new objects, where it is not STANDARD."""
        self.autoclass = set()
        """The URLs of buckets that ignore the class in a request."""
        self._objects = {}

    def transition(self, url, storage_class):
        """As a lifecycle rule does: the generation stays, and `updated` moves."""
        self._objects[url].storage_class = storage_class
        self._objects[url].updated_us = time.time_ns() // 1000

    def answer(self, path, body):
        """The status and body for a request that the emulator must not see, or else None."""
        if len(self._classes_composed(path, body)) > 1:
            error = {"code": 400, "message": "The sources' storage classes differ."}
            return 400, json.dumps({"error": error}).encode()
        rewrite = _REWRITE.fullmatch(urlsplit(path).path)
        if rewrite and "rewriteToken" not in path:  # One request need not finish a rewrite.
            started = {"totalBytesRewritten": 0, "objectSize": 1, "rewriteToken": "more"}
            return 200, json.dumps(started | {"done": False}).encode()
        return None

    def amend(self, path, body, reply):
        """The emulator's reply, with each object in it as the service would describe it."""
        parts = urlsplit(path)
        query = parse_qs(parts.query)
        if query.get("alt") == ["media"] or b'"storage#object"' not in reply:
            return reply
        document, asked = json.loads(reply), None
        if _REWRITE.fullmatch(parts.path):
            asked = json.loads(body).get("storageClass")
        (composed,) = self._classes_composed(path, body) or [None]
        for item in document.get("items") or [document.get("resource", document)]:
            self._describe(item, composed, asked)
        if fields := re.search(r"items\((.*?)\)", query.get("fields", [""])[0]):
            wanted = fields[1].split(",")
            document["items"] = [{key: item[key] for key in wanted} for item in document["items"]]
        return json.dumps(document).encode()

    def _classes_composed(self, path, body):
        compose = _COMPOSE.fullmatch(urlsplit(path).path)
        sources = json.loads(body)["sourceObjects"] if compose else []
        urls = [f"gs://{unquote(compose[1])}/{source['name']}" for source in sources]
        return {self._objects[url].storage_class for url in urls if url in self._objects}

    def _describe(self, item, composed, asked):
        bucket, generation = f"gs://{item['bucket']}", item["generation"]
        url = f"{bucket}/{item['name']}"
        if url not in self._objects or self._objects[url].generation != generation:
            asked = None if bucket in self.autoclass else asked
            storage_class = composed or asked or self.defaults.get(bucket, "STANDARD")
            self._objects[url] = _Object(generation, storage_class, int(generation))
        known = self._objects[url]
        item["storageClass"] = known.storage_class
        # The emulator's generations are the microsecond of writing.
        item["timeCreated"], item["updated"] = _stamp(int(generation)), _stamp(known.updated_us)


def _stamp(microseconds):
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds)
    return f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z"
