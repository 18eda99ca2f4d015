import re
from urllib.parse import unquote, urlsplit

from tests.support.forge import USERS, StandIn

_ACCESS_LEVELS = {USERS["wendy"]: 30, USERS["trish"]: 20}
_REFUSED = {("pending", "pending"): "enqueue", ("running", "pending"): "enqueue", ("running", "running"): "run"}


class GitLabStandIn(StandIn):
    """One project, with the refusals that GitLab gives."""

    KIND, TITLE, PULL_REF = "gitlab", "GitLab", "merge-requests/{}/head"
    MEANINGS = {
        "pending": "waiting",
        "running": "waiting",
        "success": "passed",
        "failed": "failed",
        "canceled": "stopped",
    }

    def __init__(self, repository):
        super().__init__(repository)
        self.head_pipeline, self.refused_transitions = None, 0

    @staticmethod
    def headers(name, _body, secret):
        return {"X-Gitlab-Event": name, "X-Gitlab-Token": secret}

    def pull_event(self, pull, by):
        attributes = self._shared_part(pull) | {
            "author_id": USERS["ada"],
            "last_commit": {"id": pull.head},
            "updated_at": f"{pull.updated_at:%Y-%m-%d %H:%M:%S} UTC",
        }
        labels = [{"title": label} for label in pull.labels]
        event = {"project": self._itself(), "user": _user(by), "object_attributes": attributes, "labels": labels}
        return "Merge Request Hook", event

    def comment_event(self, number, by, comment_id, text):
        note = {"id": comment_id, "note": text, "author_id": USERS[by], "action": "create"}
        event = {"project": self._itself(), "user": _user(by), "object_attributes": note}
        return "Note Hook", event | {"merge_request": {"iid": number}}

    def _itself(self):
        return {"id": self.ID, "path_with_namespace": self.repository}

    def _shared_part(self, pull):
        return {
            "iid": pull.number,
            "state": "opened" if pull.is_open else "closed",
            "source_branch": "main" if pull.is_fork else f"change-{pull.number}",
            "source_project_id": self.ID + pull.is_fork,
            "target_branch": pull.target,
        }

    def _pull(self, pull):
        updated_at = pull.updated_at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        own = {"sha": pull.head, "author": _user("ada"), "labels": pull.labels, "updated_at": updated_at}
        return self._shared_part(pull) | own

    def _route(self, call):
        url = urlsplit(call.path)
        key, rest = re.fullmatch(r"/api/v4/projects/([^/]+)(.*)", url.path).groups()
        if unquote(key) in self.former_names:
            if call.method != "GET":
                return 405, {"message": "Non GET methods are not allowed for moved projects"}
            return 301, {}, {"location": f"/api/v4/projects/{self.ID}{rest}?{url.query}"}
        if unquote(key) not in (str(self.ID), self.repository):
            return 404, {"message": "404 Project Not Found"}
        return self._dispatch(call, rest)

    def _routes(self):
        return {
            r"GET ": lambda _: (200, self._itself()),
            r"GET /merge_requests": self._list_pulls,
            r"GET /merge_requests/(\d+)": self._show_pull,
            r"GET /merge_requests/(\d+)/resource_label_events": self._list_events,
            r"GET /members/all/(\d+)": self._member,
            r"POST /statuses/([0-9a-f]{40})": self._set_status,
            r"GET /merge_requests/\d+/notes": self._list_notes,
            r"POST /merge_requests/(\d+)/notes": self._post_comment,
            r"PUT /merge_requests/\d+/notes/(\d+)": self._edit_comment,
        }

    def _list_pulls(self, query):
        pulls = self._listed_pulls(query.get("state", "all"), query.get("order_by") == "updated_at")
        return self._page(query, list(map(self._pull, pulls)))

    def _show_pull(self, _, number):
        return 200, self._pull(self.pulls[int(number)]) | {"head_pipeline": self.head_pipeline}

    def _list_events(self, query, number):
        events = [
            {"id": index, "action": "add", "label": {"name": label}, "user": _user(by)}
            for index, (label, by) in enumerate(self.pulls[int(number)].labelled, start=1)
        ]
        return self._page(query, events)

    def _list_notes(self, query):
        return self._page(query, self._listed_comments()[:: 1 if query.get("sort") == "asc" else -1])

    def _member(self, _, user_id):
        level = _ACCESS_LEVELS.get(int(user_id))
        return (200, {"access_level": level, "state": "active"}) if level else (404, {"message": "404 Not found"})

    def _set_status(self, status, sha):
        before = self.statuses.get(sha, {})
        if status["state"] not in self.MEANINGS or len(status["description"]) > 255:
            return 400, {"error": "it does not have a valid value"}
        if not (status.get("ref") or before):
            return 404, {"message": "404 References for commit Not Found"}
        if event := _REFUSED.get((before.get("state"), status["state"])):
            self.refused_transitions += 1
            return 400, {"message": f"Cannot transition status via :{event} from :{before['state']}"}
        self.statuses[sha] = {"ref": before.get("ref")} | status
        self.status_count += 1
        return 201, status


def _user(login):
    return {"username": login, "id": USERS[login]}
