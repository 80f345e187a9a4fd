"""`ctx`: what a workflow drives the browser with."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from cloakctl.contract.declare import Result, Verb
from cloakctl.workflows import forms, paging
from cloakctl.workflows.page_verbs import PageVerbs
from cloakctl.workflows.run_tabs import RunTabs
from registry.errors import Ambiguous


class RunningWorkflow(Protocol):
    """What `ctx` needs of the run that it belongs to."""

    @property
    def profile(self) -> str | None: ...
    @property
    def tabs(self) -> RunTabs: ...
    def send(self, verb: Verb, args: dict[str, Any], checks: Result) -> Result: ...
    def call(self, parent: str, name: str, given: Mapping[str, Any]) -> Result: ...
    def note(self, text: str) -> None: ...
    def spend_step(self) -> Result: ...


class Context(PageVerbs):
    """Every page verb is also a method, with the SDK's arguments. A failure raises the SDK's error."""

    def __init__(self, execution: RunningWorkflow, workflow: str) -> None:
        super().__init__(execution.send)
        self._execution = execution
        self._workflow = workflow

    # The run.

    @property
    def profile(self) -> str | None:
        return self._execution.profile

    @property
    def tab(self) -> str:
        return self._execution.tabs.tab or str(self._send("dialog", "status")["tab"])

    def call(self, name: str, inputs: Mapping[str, Any] | None = None) -> Result:
        """Run a workflow from `depends_on` in this tab, and return its outputs."""
        return self._execution.call(self._workflow, name, inputs or {})

    def log(self, note: object) -> None:
        self._execution.note(str(note))

    def checkpoint(self) -> Result:
        """Spend one step, so that a loop with no verbs in it is bounded too. Returns what is left."""
        return self._execution.spend_step()

    # Tabs and history.

    def tabs_list(self) -> Result:
        return self._send("tabs", "list")

    def tab_new(self, url: str | None = None, background: bool = False) -> Result:
        return self._send("tabs", "new", url=url, background=background)

    def tab_close(self, target: str | Result | None = None) -> Result:
        return self._send("tabs", "close", target["id"] if isinstance(target, dict) else target)

    def tab_activate(self, target: str | Result) -> Result:
        return self._send("tabs", "activate", target["id"] if isinstance(target, dict) else target)

    def back(self) -> Result:
        return self._send("navigate", back=True)

    def forward(self) -> Result:
        return self._send("navigate", forward=True)

    def reload(self) -> Result:
        return self._send("navigate", reload=True)

    # Finding.

    def find_ref(self, role: str, name: str | None = None) -> str | None:
        return self._only(role=role, name=name)

    def ref_for_selector(self, selector: str) -> str | None:
        return self._only(selector=selector)

    def _only(self, **target: str | None) -> str | None:
        matches = self._send("find", **target)["matches"]
        if len(matches) > 1:
            wanted = " ".join(repr(part) for part in target.values() if part)
            hint = "Narrow it down, or choose among the matches of ctx.find."
            raise Ambiguous(f"Several elements match {wanted}.", hint, matches=matches[:10])
        return str(matches[0]["ref"]) if matches else None

    # Acting.

    def click_name(self, role: str, name: str, **checks: Any) -> Result:
        return self._send("act", "click", role=role, name=name, **checks)

    def download_by_text(self, link_text: str, out_dir: str | Path | None = None) -> Result:
        return self._send("download", has_text=link_text, out_dir=out_dir)

    def fill_form(self, mapping: Mapping[str, Any], submit: Any = None, expect: Result | None = None) -> Result:
        """Keys are labels, placeholders, field names, ids, selectors or refs. A form with a failure is not sent."""
        return forms.fill_form(self, mapping, submit, expect)

    def paginate(self, url: str | None, item_selector: str, next_selector: str, max_pages: int = 10) -> Result:
        """Collect items, and click on while there is a next control. A list that grows in place counts each once."""
        if url:
            self._send("navigate", url)
        return paging.collect(self, item_selector, next_selector, max_pages)
