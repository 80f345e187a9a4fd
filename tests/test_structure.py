"""Which package may import which."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "registry": ("registry",),
    "bridge": ("bridge", "registry.errors"),
    "cloakctl": ("cloakctl", "registry"),
    "keeper": ("keeper", "cloakctl", "bridge", "registry"),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_go_one_way(package):
    used = {(str(path.relative_to(ROOT)), name) for path in (ROOT / package).rglob("*.py") for name in imports(path)}
    ours = [(path, name) for path, name in used if name.partition(".")[0] in (*MAY_IMPORT, "tests", "benchmarks")]
    assert ours and [(path, name) for path, name in ours if not name.startswith(MAY_IMPORT[package])] == []
