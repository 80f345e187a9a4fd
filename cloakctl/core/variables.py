"""Arguments that name an environment variable, such as --text-env."""

from cloakctl.core.call import Call
from registry.errors import Usage


def read_variables(call: Call) -> None:
    for param in call.verb.params.values():
        if (target := param.arg.env_for) and (name := call.args.get(param.name)) is not None:
            if target in call.args:
                raise Usage(f"Both {param.flag} and --{target} were given.", "Pass only one of them.")
            call.args[target] = call.variable(name)
