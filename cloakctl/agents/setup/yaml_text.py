"""YAML edited by whole lines, so that every other line stays. Writing a parsed document back would reflow it."""

import re
import textwrap
from typing import Any

import yaml


def parse(text: str) -> Any:
    document = yaml.safe_load(text)
    return {} if document is None else document


def _spelled(value: Any, column: int, brackets: bool = False) -> list[str]:
    style = None if brackets else False
    text = yaml.safe_dump(value, default_flow_style=style, sort_keys=False, allow_unicode=True, width=1 << 16)
    return textwrap.indent(text, " " * column).splitlines(keepends=True)


def _comments(text: str) -> dict[int, str]:
    """By line, each with the space before it."""
    bare = list(text)
    for token in yaml.scan(text, yaml.SafeLoader):
        if isinstance(token, yaml.ScalarToken) and token.start_mark and token.end_mark:
            for at in range(token.start_mark.index, token.end_mark.index):
                bare[at] = "x" if bare[at] == "#" else bare[at]
    found = (re.search(r"(?:^|\s+)#", line) for line in "".join(bare).splitlines())
    pairs = enumerate(zip(text.splitlines(), found, strict=True))
    return {number: line[mark.start() :] for number, (line, mark) in pairs if mark}


def _replaced(text: str, start: int, end: int, new: list[str], column: int) -> str:
    """The comments of the old lines stay: the first line's beside the new one, and the others above it."""
    lines = text.splitlines(keepends=True)
    comments = {number: comment for number, comment in _comments(text).items() if start <= number < end}
    if new and start in comments:
        new = [f"{new[0].rstrip()}{comments.pop(start)}\n", *new[1:]]
    above = [f"{' ' * column}{comment.lstrip()}\n" for comment in comments.values()]
    return "".join([*lines[:start], *above, *new, *lines[end:]])


def _is_block(node: yaml.Node | None, kind: type[yaml.CollectionNode]) -> bool:
    return isinstance(node, kind) and not node.flow_style


def _end(node: yaml.Node) -> int:
    """The line after its last value. A block's own end mark is past the comments that follow it."""
    while _is_block(node, yaml.CollectionNode):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.line + bool(node.end_mark.column))


def edited(text: str, path: tuple[str, ...], value: Any) -> str:
    """Set the member at `path`, or remove it if `value` is None."""
    text += "\n" * bool(text and not text.endswith("\n"))
    lines, data = text.splitlines(keepends=True), parse(text)
    node = yaml.compose(text, yaml.SafeLoader)
    start = end = len(lines)
    if node and not _is_block(node, yaml.MappingNode):  # Such as `{}`.
        return _replaced(text, node.start_mark.line, _end(node), _spelled(_with(data, path, value), 0), 0)
    column = node.start_mark.column if node else 0
    for depth, name in enumerate(path):
        rest = path[depth + 1 :]
        key, node = next((pair for pair in reversed(node.value if node else []) if pair[0].value == name), (None, None))
        data = data.get(name)
        if key and node and rest and _is_block(node, yaml.MappingNode):
            start = end = key.end_mark.line + 1
            column = node.start_mark.column
            continue
        if key and node and isinstance(value, list) and _is_block(node, yaml.SequenceNode):
            return "".join(_with_items(lines, node, data, value))
        if key and node:
            start, end = key.start_mark.line, _end(node)
        new = _with(data, rest, value)
        brackets = isinstance(new, list) and isinstance(node, yaml.SequenceNode)
        return _replaced(text, start, end, [] if new is None else _spelled({name: new}, column, brackets), column)
    return text


def _with(data: Any, path: tuple[str, ...], value: Any) -> Any:
    if not path:
        return value
    changed = {**(data or {}), path[0]: _with((data or {}).get(path[0]), path[1:], value)}
    return {name: item for name, item in changed.items() if item is not None or name != path[0]}


def _with_items(lines: list[str], node: yaml.Node, present: list[Any], wanted: list[Any]) -> list[str]:
    if added := [item for item in wanted if item not in present]:
        lines[_end(node) : _end(node)] = _spelled(added, node.start_mark.column)
    for item, item_node in reversed(list(zip(present, node.value, strict=True))):
        if item not in wanted:
            del lines[item_node.start_mark.line : _end(item_node)]
    return lines
