"""Reading a workflow's META from its source, which is never run for it."""

import ast
from typing import Any

import orjson

from cloakctl.workflows.inputs import read_specs
from registry.errors import TooLarge, Usage
from registry.home import check_name

MAX_SOURCE_BYTES = 1 << 20
_DEFAULTS: dict[str, Any] = {
    "version": "1",
    "description": "",
    "site": "",
    "inputs": {},
    "depends_on": [],
    "recursive": False,
    "idempotent": False,
    "screenshots": True,
    "max_depth": 8,
    "max_steps": 500,
}
_LIMITS = {"max_depth": 100, "max_steps": 10**9}
_SHAPE = 'Write `META = {"inputs": {…}}` with literals only, and `def run(ctx, inputs):`, both at the top level.'


def require_size(size: int) -> None:
    if size > MAX_SOURCE_BYTES:
        raise TooLarge(f"A workflow may hold {MAX_SOURCE_BYTES >> 20} MiB.", "Pass data as inputs, or read a file.")


def read_meta(source: str, overrides: dict[str, Any]) -> dict[str, Any]:
    """META with every default filled in. `overrides` come from the flags of `wf save`."""
    module = _parsed(source)
    _require_run(module)
    meta = {**_DEFAULTS, **{key: value for key, value in _declared(module).items() if value is not None}, **overrides}
    for key, value in meta.items():
        if key not in _DEFAULTS:
            raise Usage(f"META has the unknown key {key!r}.", f"Its keys are: {', '.join(_DEFAULTS)}.")
        if type(value) is not type(_DEFAULTS[key]) and not (key == "version" and type(value) in (int, float)):
            raise Usage(f"META's {key} is {value!r:.80}.", f"Give it as {type(_DEFAULTS[key]).__name__}.")
        if key in _LIMITS and not 1 <= value <= _LIMITS[key]:
            raise Usage(f"META's {key} is {value}.", f"Give a number from 1 to {_LIMITS[key]}.")
    needs = [check_name(str(name), "workflow") for name in meta["depends_on"]]
    return {**meta, "inputs": read_specs(meta["inputs"]), "depends_on": list(dict.fromkeys(needs))}


def _parsed(source: str) -> ast.Module:
    try:
        require_size(len(source.encode()))
        module = ast.parse(source)
        compile(module, "workflow", "exec", dont_inherit=True)  # Some errors, such as a stray `return`, show only here.
    except SyntaxError as error:
        line = error.lineno or 1
        raise Usage(f"Syntax error on line {line}: {error.msg}.", "Fix that line and save again.", line=line) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Usage(f"Python cannot read the workflow: {error}.", "Save it as plain UTF-8 source.") from None
    return module


def _require_run(module: ast.Module) -> None:
    runs = [node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == "run"]
    if not runs:
        raise Usage("The workflow has no plain function `run`.", _SHAPE)
    args = runs[-1].args
    count = len(args.posonlyargs + args.args)
    if count - len(args.defaults) > 2 or (count < 2 and not args.vararg):
        raise Usage(f"`run` on line {runs[-1].lineno} must take ctx and inputs.", _SHAPE, line=runs[-1].lineno)


def _declared(module: ast.Module) -> dict[str, Any]:
    for node in reversed(module.body):
        match node:
            case (
                ast.Assign(targets=[ast.Name(id="META")], value=value)
                | ast.AnnAssign(target=ast.Name(id="META"), value=ast.expr() as value)
            ):
                try:
                    return {**orjson.loads(orjson.dumps(ast.literal_eval(value)))}
                except (ValueError, TypeError):
                    message = f"META on line {node.lineno} is not a literal dict of JSON values."
                    raise Usage(message, _SHAPE, line=node.lineno) from None
    return {}
