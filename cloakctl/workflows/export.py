"""A workflow as a Markdown page."""

import re

from cloakctl.syntax.layout import inline
from cloakctl.workflows.inputs import needed
from registry.entries import Entry
from registry.runs import Health


def _text(text: str) -> str:
    """So that it is shown as it was written, and not as markup."""
    return re.sub(r"([\\`*\[\]<>|#])", r"\\\1", " ".join(text.split()))


def as_markdown(entry: Entry, health: Health) -> str:
    name, specs = entry["name"], entry["inputs"]
    lines = [f"# {name}", "", *[_text(entry["description"]), ""] * bool(entry["description"])]
    lines += [f"- Version: {_text(str(entry['version']))}"]
    lines += [f"- Site: {_text(entry['site'])}"] * bool(entry["site"])
    lines += [f"- Depends on: {', '.join(entry['depends_on'])}"] * bool(entry["depends_on"])
    lines += [f"- Runs: {health['runs']}, of which {health['cleanRuns']} clean", ""]
    if specs:
        lines += ["## Inputs", "", "| Name | Type | Default | Description |", "|---|---|---|---|"]
        for key, spec in specs.items():
            default = f"${spec['env']}" if "env" in spec else "required" if spec["required"] else spec.get("default")
            shown = inline(default) + " (recorded example)" * spec.get("recorded", False)
            cells = (key, spec["type"] + ", secret" * spec.get("secret", False), shown)
            lines.append(f"| {' | '.join(map(_text, (*cells, spec.get('description', ''))))} |")
        lines.append("")
    flags = "".join(f" --set {key}=…" for key in needed(specs))
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", entry["source"])), default=0))
    lines += ["## Run", "", "```sh", f"cloakctl wf run {name} --profile PROFILE{flags}", "```", ""]
    return "\n".join([*lines, "## Source", "", f"{fence}python", entry["source"].rstrip("\n"), fence, ""])
