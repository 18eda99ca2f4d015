"""Encrypts the secrets that the server must use, with a key that the database and its backups never hold.

The key file has a key on each line. The first encrypts, and any decrypts, so a key that turns up later can be added.
"""

import os
import re
import tempfile
from contextlib import suppress
from enum import Enum
from pathlib import Path
from urllib.parse import unquote

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from montfleet_core.errors import UserError

_PREFIX = "encrypted:"
_HIDDEN = "[hidden]"
_SHORTEST_PART = 4
_SEPARATORS = re.compile(r"^\w+://|[?&][\w+:-]+=|[:/@?&#,\s]")  # A URL's scheme and its options' names are no secret.


class SecretKind(Enum):
    """What it is called, and the command that sets it again."""

    GIT_TOKEN = "the repository token of {}", "projects credentials {} --token"
    DEPLOY_KEY = "the deploy key of {}", "projects credentials {} --deploy-key FILE"
    WEBHOOK_SECRET = "the webhook secret of {}", "projects github {} --new-secret"
    GITHUB_TOKEN = "the GitHub token of {}", "projects github {} OWNER/NAME"
    GITHUB_ADDRESS = "the GitHub address of {}", "projects github {} OWNER/NAME --api-url URL"
    GITLAB_TOKEN = "the GitLab token of {}", "projects gitlab {} GROUP/NAME"
    GITLAB_ADDRESS = "the GitLab address of {}", "projects gitlab {} GROUP/NAME --api-url URL"
    DESTINATION = "the URL of destination {}", "destinations set {} URL"


class UnreadableSecret(UserError):
    """It stays stored as it is, for its key may yet be found."""

    def __init__(self, kind: SecretKind, owner: object) -> None:
        name, command = (text.format(owner) for text in kind.value)
        super().__init__(
            f"{name} was encrypted with a key that this server lacks: "
            f"add that key to its key file, or set the secret again with `montfleet {command}`"
        )


def ensure_key(key_file: Path) -> None:
    """Makes the file if there is none. One that exists is never written to, whatever it holds."""
    try:
        if not key_file.exists():
            _create(key_file)
    except OSError as error:
        raise UserError(f"cannot make the key file {key_file}: {error.strerror}. Set MONTFLEET_KEY_FILE") from None
    _keys(key_file)


def _create(key_file: Path) -> None:
    key_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=key_file.parent, buffering=0) as draft:
        draft.write(Fernet.generate_key() + b"\n")
        with suppress(FileExistsError):  # Another replica came first, and its key stands.
            os.fsync(draft.fileno())
            key_file.hardlink_to(draft.name)
    folder = os.open(key_file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)  # The key must outlast a power cut, as what it encrypts will.
    finally:
        os.close(folder)


def _keys(key_file: Path) -> MultiFernet:
    try:
        return MultiFernet([Fernet(line) for line in key_file.read_text(encoding="utf-8-sig").split()])
    except OSError as error:
        raise UserError(f"cannot read the key file {key_file}: {error.strerror}") from None
    except ValueError:
        raise UserError(
            f"the key file {key_file} is damaged: put a copy of it back, or move it away to start with a new key"
        ) from None


def is_encrypted(stored: str) -> bool:
    return stored.startswith(_PREFIX)


def encrypt(key_file: Path, secret: str) -> str:
    return _PREFIX + _keys(key_file).encrypt(secret.encode()).decode()


def decrypt(key_file: Path, stored: str, kind: SecretKind, owner: object) -> str:
    """What an earlier version stored in the clear passes through."""
    if not is_encrypted(stored):
        return stored
    try:
        return _keys(key_file).decrypt(stored.removeprefix(_PREFIX)).decode()
    except (InvalidToken, UserError):
        raise UnreadableSecret(kind, owner) from None


def redact(text: str, secret: str | None) -> str:
    """For an error that another program wrote. It may quote any part of a URL, and may have been cut short in one."""
    parts = {form for part in _SEPARATORS.split(secret or "") for form in (part, unquote(part))}
    for part in sorted((part for part in parts if len(part) >= _SHORTEST_PART), key=len, reverse=True):
        text = text.replace(part, _HIDDEN)
        beginnings = (part[:length] for length in range(len(part), _SHORTEST_PART - 1, -1))
        if cut := next(filter(text.endswith, beginnings), None):
            text = text.removesuffix(cut) + _HIDDEN
    return text
