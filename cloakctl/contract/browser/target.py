"""How a caller points at an element."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from cloakctl.contract.params import Arg
from registry.errors import Usage

_REF = re.compile(r"(?:@|\[?ref=)?(e\d+)\]?")


def as_ref(text: str) -> str | None:
    """`e3`, also as people copy it: `@e3`, `ref=e3` or `[ref=e3]`."""
    found = _REF.fullmatch(text.strip())
    return found[1] if found else None


@dataclass(frozen=True)
class Target:
    """Every part that is given must match. Text ignores case and spacing, and a whole match beats a partial one."""

    ref: Annotated[str | None, Arg("A ref from a snapshot, such as e3.")] = None
    selector: Annotated[str | None, Arg("A CSS selector.")] = None
    role: Annotated[str | None, Arg("An ARIA role, such as button.")] = None
    name: Annotated[str | None, Arg("The accessible name, or whole words of it.")] = None
    label: Annotated[str | None, Arg("The text of the field's label.")] = None
    placeholder: Annotated[str | None, Arg("The field's placeholder.")] = None
    testid: Annotated[str | None, Arg("The data-testid attribute.")] = None
    has_text: Annotated[str | None, Arg("Text inside the element.")] = None
    nth: Annotated[int | None, Arg("Which of several matches, from 0; -1 is the last.")] = None
    # The dispatcher turns it into a ref before the verb runs.
    meaning: Annotated[Any, Arg("A recorded target, as JSON; it is found again after a redesign.")] = None

    @classmethod
    def parse(cls, text: str) -> "Target":
        """A ref, or else a CSS selector."""
        return cls(ref=text) if as_ref(text) else cls(selector=text)

    def parts(self) -> dict[str, str]:
        return {key: value for key, value in vars(self).items() if value is not None and key != "nth"}

    def __bool__(self) -> bool:
        return bool(self.parts())

    def __str__(self) -> str:
        return " ".join(f"--{key.replace('_', '-')} {value!r}" for key, value in self.parts().items())

    def check(self) -> None:
        if not self:
            raise Usage(
                "This needs a target.",
                "Add --ref, --selector, --role with --name, --label, --placeholder, --testid or --has-text.",
            )
        if not all(value.strip() for value in self.parts().values()):
            raise Usage(f"Part of the target is empty: {self}.", "Check the variable that you passed for it.")
        if self.ref is not None and len(self.parts()) > 1:
            raise Usage("A ref names one element by itself.", "Pass --ref alone, or leave it out.", field="ref")
        if self.ref is not None and not as_ref(self.ref):
            raise Usage(f"{self.ref!r} is not a ref.", "Refs look like e3. For CSS, use --selector.", field="ref")
