import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_tour_names_only_files_that_exist():
    tour = (ROOT / "docs/architecture.md").read_text()
    named = re.findall(r"`(core|agent|server|cli)/(?!montfleet)([\w/.]+)`", tour)
    assert len(named) > 30
    assert [path for package, path in named if not (ROOT / package / f"montfleet_{package}" / path).exists()] == []
