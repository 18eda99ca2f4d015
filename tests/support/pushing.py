"""Pushes to main, and what the alerts say afterwards."""

from tests.support.fake_device import put_kernel


def change(repo, name="k", message="A change", **behaviour):
    put_kernel(repo, name, **behaviour)
    return repo.commit(message)


def push(service, repo, name="k", **behaviour):
    sha = change(repo, name, **behaviour)
    service.pass_a_minute()
    return sha


def alerts(service, *keys):
    return [tuple(alert[key] for key in keys) for alert in service.items("/alerts")]
