"""All of the service's tables, for Alembic."""

from importlib import import_module
from pathlib import Path

from montfleet_server.db.tables import Base

_PACKAGE = Path(__file__).parent

for path in sorted([*_PACKAGE.rglob("models.py"), *_PACKAGE.rglob("models/[a-z]*.py")]):
    parts = path.relative_to(_PACKAGE.parent).with_suffix("").parts
    import_module(".".join(parts))

metadata = Base.metadata


def is_ours(name: str | None, kind: str, _: object) -> bool:
    """Procrastinate's tables share the schema, and have no models."""
    return not (kind == "table" and name and name.startswith("procrastinate_"))
