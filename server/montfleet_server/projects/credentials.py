"""Hands a repository's secret to git, by ways that no other user, log or host gets to see."""

import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from montfleet_core.errors import UserError

_TOKEN_USER = "x-access-token"  # GitHub's name for it. GitLab and Gitea take any.
_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$MONTFLEET_GIT_USER" "$MONTFLEET_GIT_PASSWORD"; }; f"""


def split_address(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:  # Its words may quote a password.
        raise UserError("that is not an address such as https://HOST/OWNER/NAME", subject="repo") from None


@dataclass(frozen=True)
class Remote:
    url: str
    token: str | None = field(default=None, repr=False)  # A password, or USER:PASSWORD.
    deploy_key: str | None = field(default=None, repr=False)
    problem: str | None = None  # Why its secret cannot be had.

    @classmethod
    def checked(cls, url: str, token: str | None, deploy_key: str | None) -> "Remote":
        """A secret that was written into the address is taken out of it."""
        is_http = url.lower().startswith(("http://", "https://"))
        if is_http and "@" in (netloc := url.split("/")[2]):
            written, _, host = netloc.rpartition("@")
            given = f"{unquote(written)}:{token}" if token and ":" not in written + token else token
            url, token = url.replace(netloc, host, 1), given or unquote(written)
        if token and not (is_http and token.isprintable()):
            raise UserError("a token is one line of text, and goes with an http(s) address")
        if deploy_key and (is_http or "PRIVATE KEY-----" not in deploy_key):
            raise UserError("a deploy key is the private half of an ssh key, and goes with an ssh address")
        return cls(url, token, deploy_key and "\n".join(deploy_key.lstrip("\ufeff").strip().splitlines()) + "\n")

    @contextmanager
    def environment(self, known_hosts: Path) -> Iterator[dict[str, str]]:
        """Variables for git. A host's key is trusted when it is first seen, and must not change afterwards."""
        if self.problem:
            raise UserError(self.problem)
        if self.token:
            user, _, password = self.token.partition(":") if ":" in self.token else (_TOKEN_USER, "", self.token)
            address = split_address(self.url)
            settings = {"credential.helper": "", f"credential.{address.scheme}://{address.netloc}.helper": _HELPER}
            variables = {"MONTFLEET_GIT_USER": user, "MONTFLEET_GIT_PASSWORD": password}
            inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)  # The operator's own settings come first.
            variables["GIT_CONFIG_COUNT"] = str(inherited + len(settings))
            for index, (key, value) in enumerate(settings.items(), start=inherited):
                variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
            yield variables
        elif self.deploy_key:
            with tempfile.NamedTemporaryFile("w", encoding="utf-8") as key_file:
                key_file.write(self.deploy_key)
                key_file.flush()
                options = "IdentitiesOnly=yes", "BatchMode=yes", "StrictHostKeyChecking=accept-new"
                command = [
                    "ssh",
                    "-i",
                    key_file.name,
                    *(f"-o{each}" for each in options),
                    f'-oUserKnownHostsFile="{known_hosts}"',
                ]
                yield {"GIT_SSH_COMMAND": shlex.join(command)}
        else:
            yield {}
