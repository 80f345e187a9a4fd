"""Whether a browser can be held to a write policy."""

from cloakctl.contract.options import OpenOptions
from cloakctl.contract.write_policy import ABILITY
from cloakctl.engines.catalog import engine_named
from cloakctl.engines.remote import remote_engine
from registry.errors import Unsupported
from registry.hints import Hint, command


def require_enforceable(profile: str, options: OpenOptions) -> None:
    """A profile that has no engine yet passes, and is checked again as it opens."""
    engine = remote_engine() if options.endpoint else engine_named(options.engine or "chromium")
    if ABILITY not in engine.abilities:
        obstacle, remedy = f"on the {engine.name} engine", "--engine chromium --switch"
    elif options.extension:  # One can send requests of its own, and rewrite a page's after they have been judged.
        obstacle, remedy = "on a browser with extensions", "--extension ''"
    else:
        return
    clear = command("policy", profile=profile, action="set").with_flags(clear=True)
    raise Unsupported(
        f"A write policy cannot be enforced {obstacle}.",
        Hint(f"Open the profile with `{remedy}`. To do without a policy, the operator can run ", clear, "."),
        ability=ABILITY,
    )
