"""Running a caller's JavaScript in the page."""

from typing import Annotated, Any

from cloakctl.contract.browser.page import Tab
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import McpTool
from cloakctl.verbs.pages.reading import Value, value_text

Code = Annotated[str, Arg("JavaScript; `-` reads standard input.", stdin=True, secret=True, recorded=True)]
Argument = Annotated[Any, Arg("JSON that the code sees as `arg`.", secret=True, recorded=True, may_be_text=True)]
Isolated = Annotated[bool, Arg("See the DOM with the browser's own built-ins, and none of the page's globals.")]


@verb(
    "exec",
    Effect.RUNS_CODE,
    aliases=("eval",),
    gate=Gate.EVAL,
    text=value_text,
    output=True,
    everyday=8,
    mcp=McpTool(listed="profile code tab"),
)
async def exec_(tab: Tab, code: Code, *, arg: Argument = None, isolated: Isolated = False) -> Value:
    """Evaluate JavaScript among the page's globals. A function is called with `arg`."""
    return {"value": await tab.evaluate(code, arg, isolated=isolated)}


@verb("run", Effect.RUNS_CODE, gate=Gate.EVAL, text=value_text, output="value", mcp=McpTool(listed="profile code tab"))
async def run(tab: Tab, code: Code, *, arg: Argument = None, isolated: Isolated = False) -> Value:
    """Run JavaScript as the body of an async function, so that it may use `await` and `return`."""
    return {"value": await tab.evaluate(code, arg, body=True, isolated=isolated)}
