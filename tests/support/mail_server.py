import email
import email.policy
import threading
import time
from contextlib import contextmanager
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Mailbox(list):
    """Pairs of a recipient and a message."""

    def __init__(self):
        self.refused, self.seconds_to_accept = set(), 0


@contextmanager
def mail_server():
    """SMTP on loopback. Yields its host and port, and what it takes in."""
    mailbox = Mailbox()

    class Handler(StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                self.wfile.write(self.answer(line.decode().strip()) + b"\r\n")

        def answer(self, command):
            verb, _, argument = command.partition(" ")
            if verb.upper() == "RCPT":
                self.recipient = argument.partition("<")[2].rstrip(">")
                return b"550 no such user" if self.recipient in mailbox.refused else b"250 ok"
            if verb.upper() == "DATA":
                self.wfile.write(b"354 go on\r\n")
                content = b"".join(line.removeprefix(b".") for line in iter(self.rfile.readline, b".\r\n"))
                mailbox.append((self.recipient, email.message_from_bytes(content, policy=email.policy.default)))
                time.sleep(mailbox.seconds_to_accept)
            return b"221 bye" if verb.upper() == "QUIT" else b"250 ok"

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", mailbox
        finally:
            server.shutdown()
