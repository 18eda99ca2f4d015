"""Where a submodule may be fetched from. Its address comes from a commit, and so from anyone who can offer one."""

import posixpath
import re
from collections.abc import Collection
from typing import NamedTuple, Self

from montfleet_core.errors import UserError
from montfleet_core.suite.git import GitError

_PLACE = r"(?:(?P<user>[\w.][\w.-]*)@)?(?P<host>[a-z0-9][a-z0-9.-]*)"
_FORMS = (
    re.compile(rf"(?P<start>(?P<scheme>https?|ssh|git)://{_PLACE}(?::(?P<port>\d+))?/)(?P<path>.+)", re.I | re.ASCII),
    re.compile(rf"(?P<start>{_PLACE}:)(?P<scheme>)(?P<port>)(?P<path>(?!//).+)", re.I | re.ASCII),  # As scp has it.
)
_PLAIN_PATH = re.compile(r"/?[\w~][\w.~+-]*(/[\w~][\w.~+-]*|/\.git)*", re.ASCII)


class Address(NamedTuple):
    start: str  # All before the path.
    scheme: str
    host: str
    port: str
    path: str

    @classmethod
    def parse(cls, address: str) -> Self | None:
        """None for a folder, and for whatever is not plainly a host and a path."""
        if found := next(filter(None, (form.fullmatch(address) for form in _FORMS)), None):
            scheme = found["scheme"].lower() or "ssh"
            return cls(found["start"], scheme, found["host"].lower(), found["port"] or "", found["path"].rstrip("/"))
        return None

    @property
    def is_http(self) -> bool:
        return self.scheme in ("http", "https")

    def is_among(self, names: Collection[str]) -> bool:
        """Each is a host and a path, as `forge.example/team/field` is."""
        own = f"{self.host}/{self.path.lstrip('/')}".removesuffix(".git")
        return any(own == name.removesuffix(".git") for name in names)

    def __str__(self) -> str:
        return self.start + self.path


def allowed_address(given: str, parent: str, project: str, other_hosts: Collection[str]) -> Address:
    """`parent` is the address of the repository that declares it. Raises UserError.

    On the project's own host, it is served as the project is, as a fork must be. Any other host takes https.
    """
    own, address = Address.parse(project), _resolved(given, parent)
    if address is None or not _PLAIN_PATH.fullmatch(address.path):
        raise UserError("the server fetches a submodule only from a host, by a plain http(s) or ssh address")
    is_https = (address.scheme, address.port) == ("https", "")
    if own and address.host == own.host:
        is_served_alike = (address.scheme, address.port) == (own.scheme, own.port)
        if is_served_alike or (address.scheme == "ssh" and own.is_http):
            return own._replace(path=address.path.lstrip("/") if own.is_http else address.path)
    elif address.host not in map(str.lower, other_hosts):
        # No finding about the commit, since the operator can mend it.
        raise GitError(f"{address.host} is not the project's host, nor in the server's MONTFLEET_SUBMODULE_HOSTS")
    if not (is_https or address.scheme == "ssh"):
        raise UserError("it must be served as the project is, or by https on the usual port")
    return Address(f"https://{address.host}/", "https", address.host, "", address.path.lstrip("/"))


def _resolved(given: str, parent: str) -> Address | None:
    if not given.startswith(("./", "../")):
        return Address.parse(given)
    start = Address.parse(parent)
    return start and start._replace(path=posixpath.normpath(f"{start.path}/{given}"))
