from pathlib import Path
from tempfile import mkdtemp

from sqlalchemy import text

from montfleet_server.db.tasks import BackgroundTask, TryLater
from montfleet_server.serving import keep_admin_token
from montfleet_server.web.app import create_app
from montfleet_server.worker import Worker
from tests.support.agent import SteppedAgent, enrol
from tests.support.client import Client
from tests.support.fake_device import FakeDevice


class Service:
    """The server on a real database. Its tasks are done when a test says so, and in order."""

    def __init__(self, settings, folder, app=None):
        self.settings, self.app = settings, app or create_app(settings, with_worker=False)
        self.worker, self.sessions = Worker(settings, self.app.state.sessions), self.app.state.sessions
        self.anonymous = Client(self.app, base_url="http://testserver/api/v1")
        self.admin_token_file = folder / "admin-token"
        self.admin = self.client(keep_admin_token(self.app, self.admin_token_file))
        self.agents, self.postponed, self._folder = [], [], folder

    def client(self, token):
        return Client(self.app, base_url="http://testserver/api/v1", headers={"Authorization": f"Bearer {token}"})

    def call(self, method, path, **body):
        response = self.admin.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, **body):
        return self.call("POST", path, **body)

    def items(self, path):
        return self.get(path)["items"][::-1]

    def sql(self, statement):
        with self.sessions.begin() as session:
            result = session.execute(text(statement))
            return result.all() if result.returns_rows else None

    def add_agent(self, name, labels=None, **info):
        """`info` is what its device says of itself, where that is not the usual."""
        invitation = self.post("/invitations", name=name, labels=labels)["invitation"]
        return self.start_agent(name, enrol(self.app, invitation), **info)

    def start_agent(self, name, token, **info):
        device = FakeDevice(Path(mkdtemp(prefix="cache-", dir=self._folder)), model=name, **info)
        self.agents.append(SteppedAgent(self.app, token, device))
        return self.agents[-1]

    def do_tasks(self):
        """Those that ask to be tried later are put in `postponed`."""
        take = """delete from procrastinate_jobs where id = (select min(id) from procrastinate_jobs)
                  returning task_name, args"""
        count = 0
        while taken := self.sql(take):
            [(name, arguments)] = taken
            self._do(BackgroundTask(name), arguments["subject"])
            count += 1
        return count

    def retry_postponed(self):
        waiting, self.postponed = self.postponed, []
        for task, subject, _ in waiting:
            self._do(task, subject)

    def _do(self, task, subject):
        try:
            self.worker.do(task, subject)
        except TryLater as later:
            self.postponed.append((task, subject, later))

    def end_pauses(self):
        """As if every job that waits between two tries had waited long enough."""
        self.sql("update jobs set queued_at = queued_at - interval '10 minutes' where faults > 1 and state = 'queued'")

    def settle(self):
        """Lets the worker and the agents go on until nothing is left to do."""
        for _ in range(200):
            self.end_pauses()
            if not (self.do_tasks() + sum(bool(agent.work()) for agent in self.agents)):
                return
        raise AssertionError("the service never comes to rest")

    def pass_a_minute(self):
        self.worker.make_rounds(timestamp=600)
        self.settle()

    def judge(self, ref, **options):
        number = self.post("/submissions", ref=ref, **options)["id"]
        self.settle()
        return self.get(f"/submissions/{number}")
