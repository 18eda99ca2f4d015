import hashlib
import hmac
import re
from urllib.parse import urlsplit

from tests.support.forge import USERS, StandIn

_PERMISSIONS = {"wendy": ("write", "maintain"), "trish": ("read", "triage")}


class GitHubStandIn(StandIn):
    """One repository, with the limits that GitHub enforces."""

    KIND, TITLE, PULL_REF = "github", "GitHub", "pull/{}/head"
    MEANINGS = {"pending": "waiting", "success": "passed", "failure": "failed", "error": "stopped"}

    @staticmethod
    def headers(name, body, secret):
        signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        return {"X-GitHub-Event": name, "X-Hub-Signature-256": f"sha256={signature}"}

    def pull_event(self, pull, by):
        return "pull_request", {"pull_request": self._pull(pull), "repository": self._itself(), "sender": _user(by)}

    def comment_event(self, number, by, comment_id, text):
        comment = {"id": comment_id, "body": text, "user": _user(by), "author_association": "MEMBER"}
        issue = {"number": number, "pull_request": {"url": "..."}}
        return "issue_comment", {"action": "created", "issue": issue, "comment": comment, "repository": self._itself()}

    def _itself(self):
        return {"id": self.ID, "full_name": self.repository}

    def _pull(self, pull):
        return {
            "number": pull.number,
            "state": "open" if pull.is_open else "closed",
            "head": {"sha": pull.head},
            "base": {"ref": pull.target},
            "user": _user("ada"),
            "labels": [{"name": label} for label in pull.labels],
            "updated_at": f"{pull.updated_at:%Y-%m-%dT%H:%M:%SZ}",
        }

    def _route(self, call):
        url = urlsplit(call.path)
        name, rest = re.fullmatch(rf"/(?:repos/([^/]+/[^/]+)|repositories/{self.ID})(.*)", url.path).groups()
        if name in self.former_names:
            return 301 if call.method == "GET" else 307, {}, {"location": f"/repositories/{self.ID}{rest}?{url.query}"}
        if name not in (None, self.repository):
            return 404, {"message": "Not Found"}
        if call.body and len(call.body.get("body", "")) > 65_536:
            return 422, {"message": "Body is too long"}
        return self._dispatch(call, rest)

    def _routes(self):
        return {
            r"GET ": lambda _: (200, self._itself()),
            r"GET /pulls": self._list_pulls,
            r"GET /pulls/(\d+)": lambda _, number: (200, self._pull(self.pulls[int(number)])),
            r"GET /issues/(\d+)/events": self._list_events,
            r"GET /collaborators/(\w+)/permission": self._permission,
            r"POST /statuses/([0-9a-f]{40}|[0-9a-f]{64})": self._set_status,
            r"GET /issues/\d+/comments": lambda query: self._page(query, self._listed_comments()),
            r"POST /issues/(\d+)/comments": self._post_comment,
            r"PATCH /issues/comments/(\d+)": self._edit_comment,
        }

    def _list_pulls(self, query):
        is_by_update = (query.get("sort"), query.get("direction")) == ("updated", "desc")
        return self._page(query, list(map(self._pull, self._listed_pulls(query.get("state"), is_by_update))))

    def _list_events(self, query, number):
        labelled = self.pulls[int(number)].labelled
        events = [{"event": "labeled", "label": {"name": label}, "actor": _user(by)} for label, by in labelled]
        return self._page(query, [*events, {"event": "mentioned", "actor": None}])

    def _permission(self, _, login):
        permission, role = _PERMISSIONS.get(login, ("read", "read"))
        return 200, {"permission": permission, "role_name": role}

    def _set_status(self, status, sha):
        description = status["description"]
        is_valid = len(description) <= 140 and all(ord(c) <= 0xFFFF for c in description)
        if not is_valid or status["state"] not in self.MEANINGS:
            return 422, {"message": "Validation Failed"}
        self.statuses[sha] = status
        self.status_count += 1
        return 201, status


def _user(login):
    return {"login": login, "id": USERS[login]}
