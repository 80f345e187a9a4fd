"""The table of abilities in docs/engines.md. Run this module to bring it up to date."""

import re
from pathlib import Path

from cloakctl.engines.catalog import ABILITIES, ENGINES

PAGE = Path(__file__).resolve().parents[2] / "docs" / "engines.md"
_TABLE = re.compile(r"^\| Ability \|.*\n(?:\|.*\n)*", re.MULTILINE)


def with_current_table(page: str) -> str:
    rows = [
        ["Ability", "What needs it", *(engine.name for engine in ENGINES)],
        ["---"] * (2 + len(ENGINES)),
        *(
            [f"`{ability}`", meaning, *("yes" if ability in engine.abilities else "no" for engine in ENGINES)]
            for ability, meaning in ABILITIES.items()
        ),
    ]
    return _TABLE.sub(lambda _: "".join(f"| {' | '.join(row)} |\n" for row in rows), page)


if __name__ == "__main__":
    PAGE.write_text(with_current_table(PAGE.read_text()))
