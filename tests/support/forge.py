"""What the stand-ins for GitHub and GitLab share, and people who use one."""

import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from benchmarks.rig.listener import Reply
from tests.support.fake_device import put_kernel

USERS = {"ada": 1, "wendy": 2, "trish": 3}  # A stranger, one who can push, and one who can only set labels.


@dataclass
class Pull:
    number: int
    head: str = "0" * 40
    target: str = "main"
    is_open: bool = True
    is_fork: bool = False
    labels: list = field(default_factory=list)
    labelled: list = field(default_factory=list)  # Each label that was ever added, and by whom.
    updated_at: datetime = None


class StandIn:
    """One repository. A subclass has `_route`, which finds the repository, and `_routes` within it."""

    TOKEN = "a-token"
    ID = 77

    def __init__(self, repository):
        self.repository, self.former_names, self._ids = repository, [], count(1)
        self.statuses, self.comments, self.pulls = {}, {}, {}
        self.status_count, self.calls = 0, []
        self.refusals = []  # Answers to give first.
        self.loses_answer_to_comment = False

    def rename(self, repository):
        self.former_names.append(self.repository)
        self.repository = repository

    def add_comment(self, body):
        self.comments[number := next(self._ids)] = body
        return number

    def __call__(self, call):
        self.calls.append(f"{call.method} {call.path}")
        if self.refusals:
            return Reply(*self.refusals.pop(0))
        if call.headers["authorization"] != f"Bearer {self.TOKEN}":
            return Reply(401, {"message": "Bad credentials"})
        return Reply(*self._route(call))

    def _dispatch(self, call, path):
        query = dict(parse_qsl(urlsplit(call.path).query))
        for pattern, answer in self._routes().items():
            if found := re.fullmatch(pattern, f"{call.method} {path}"):
                return answer(call.body or query, *found.groups())
        return 404, {"message": "Not Found"}

    def _page(self, query, items):
        size, page = min(int(query.get("per_page", 20)), 100), int(query.get("page", 1))
        link = {"link": f'<http://127.0.0.1:1/?page={page + 1}>; rel="next"'} if len(items) > size * page else {}
        return 200, items[size * (page - 1) : size * page], link

    def _listed_pulls(self, state, is_by_update):
        pulls = [pull for pull in self.pulls.values() if pull.is_open or state == "all"]
        return sorted(pulls, key=lambda pull: pull.updated_at if is_by_update else pull.number, reverse=True)

    def _listed_comments(self):
        return [{"id": key, "body": body} for key, body in self.comments.items()]

    def _post_comment(self, fields, _number):
        number = self.add_comment(fields["body"])
        is_lost, self.loses_answer_to_comment = self.loses_answer_to_comment, False
        return (502, {}) if is_lost else (201, {"id": number, **fields})

    def _edit_comment(self, fields, number):
        if int(number) not in self.comments:
            return 404, {"message": "Not Found"}
        self.comments[int(number)] = fields["body"]
        return 200, {"id": int(number), **fields}


class People:
    """They push, label and comment, and the forge sends its webhooks unless `hooks_are_lost`."""

    def __init__(self, service, repo, forge, address):
        self.service, self.repo, self.forge, self.hooks_are_lost = service, repo, forge, False
        link = {"repository": forge.repository, "token": forge.TOKEN, "api_url": f"http://{address}"}
        self.secret = service.call("PUT", f"/projects/demo/{forge.KIND}", **link)["webhook_secret"]

    def deliver(self, name, payload):
        if not self.hooks_are_lost:
            body = json.dumps(payload).encode()
            headers = self.forge.headers(name, body, self.secret)
            self.service.anonymous.post("/projects/demo/webhook", content=body, headers=headers).raise_for_status()
            self.service.do_tasks()

    def commit(self, start, *refs, name="k", **behaviour):
        self.repo.git("switch", "--quiet", "--detach", start)
        put_kernel(self.repo, name, **behaviour)
        sha = self.repo.commit()
        for ref in refs:
            self.repo.git("update-ref", f"refs/{ref}", sha)
        self.repo.git("switch", "--quiet", "main")
        return sha

    def push(self, number=2, *, start="main", target="main", fork=False, **behaviour):
        refs = [self.forge.PULL_REF.format(number)] + [f"heads/change-{number}"] * (not fork)
        sha = self.commit(start, *refs, **behaviour)
        self.change(number, head=sha, target=target, is_fork=fork)
        return sha

    def change(self, number=2, by="ada", **facts):
        pull = self.forge.pulls.setdefault(number, Pull(number))
        vars(pull).update({"updated_at": datetime.now(UTC)} | facts)
        self.deliver(*self.forge.pull_event(pull, by))

    def label(self, by, label="montfleet", number=2):
        self.forge.pulls[number].labelled.append((label, by))
        self.change(number, by, labels=[label])

    def say(self, by, text, number=2):
        """Gives the event, for a repeated delivery."""
        event = self.forge.comment_event(number, by, self.forge.add_comment(text), text)
        self.deliver(*event)
        return event

    def status(self, sha):
        """In words that hold for either forge."""
        return sha in self.forge.statuses and self.forge.MEANINGS[self.forge.statuses[sha]["state"]]

    def comment(self):
        ours = [body for body in self.forge.comments.values() if body.startswith("<!-- montfleet")]
        assert len(ours) <= 1
        return ours[0] if ours else None

    def submissions(self, *keys):
        """All but main's first."""
        return [tuple(each[key] for key in keys) for each in self.service.items("/submissions")[1:]]

    def problem(self):
        return self.service.get(f"/projects/demo/{self.forge.KIND}")["error"]
