"""A destination on loopback, which keeps what it is sent."""

from contextlib import contextmanager

from benchmarks.rig.listener import Reply, listening


class Inbox(list):
    status = 200


@contextmanager
def inbox_of(service):
    messages = Inbox()

    def respond(call):
        if messages.status == 200:
            messages.append(call.body)
        return Reply(messages.status)

    with listening(respond) as address:
        messages.url = f"json://{address}/secret-path"
        service.post("/destinations", url=messages.url)
        yield messages
