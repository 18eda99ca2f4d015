import re
from itertools import count
from urllib.parse import parse_qs, urlsplit

from benchmarks.rig.listener import Reply


class GitHubStandIn:
    """The statuses and comments of one repository, with the limits that GitHub enforces."""

    TOKEN = "a-token"

    def __init__(self, repository):
        self._prefix, self._ids = f"/repos/{repository}/", count(1)
        self.statuses, self.comments = {}, {}
        self.status_count = 0
        self.refusals = []  # Answers to give first.
        self.loses_answer_to_comment = False

    def __call__(self, call):
        return Reply(*self._answer(call))

    def _answer(self, call):
        if self.refusals:
            return self.refusals.pop(0)
        if call.headers["authorization"] != f"Bearer {self.TOKEN}":
            return 401, {"message": "Bad credentials"}
        url = urlsplit(call.path)
        request = f"{call.method} {url.path.removeprefix(self._prefix)}"
        if call.body and len(call.body.get("body", "")) > 65_536:
            return 422, {"message": "Body is too long"}
        if found := re.fullmatch(r"POST statuses/([0-9a-f]{40}|[0-9a-f]{64})", request):
            return self._set_status(found[1], call.body)
        if re.fullmatch(r"GET issues/\d+/comments", request):
            is_first_page = parse_qs(url.query).get("page", ["1"]) == ["1"]
            return 200, [{"id": key, "body": body} for key, body in self.comments.items() if is_first_page]
        if re.fullmatch(r"POST issues/\d+/comments", request):
            self.comments[number := next(self._ids)] = call.body["body"]
            is_lost, self.loses_answer_to_comment = self.loses_answer_to_comment, False
            return (502, {}) if is_lost else (201, {"id": number})
        if (found := re.fullmatch(r"PATCH issues/comments/(\d+)", request)) and int(found[1]) in self.comments:
            self.comments[int(found[1])] = call.body["body"]
            return 200, {"id": int(found[1])}
        return 404, {"message": "Not Found"}

    def _set_status(self, sha, status):
        description = status["description"]
        is_valid = len(description) <= 140 and all(ord(c) <= 0xFFFF for c in description)
        if not is_valid or status["state"] not in ("pending", "success", "failure", "error"):
            return 422, {"message": "Validation Failed"}
        self.statuses[sha] = status
        self.status_count += 1
        return 201, status
