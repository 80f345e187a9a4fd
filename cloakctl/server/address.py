"""Where a server listens."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cloakctl.contract.params import Arg, FileUse


@dataclass(frozen=True)
class Address:
    bind: Annotated[str, Arg("The address to listen on.")] = "127.0.0.1"
    port: Annotated[int | None, Arg("The port: 3741 for serve, 3742 for mcp; 0 picks one.", min=0, max=65535)] = None
    tls_cert: Annotated[Path | None, Arg("Speak HTTPS with this PEM certificate.", file=FileUse.READ)] = None
    tls_key: Annotated[Path | None, Arg("Its key, if that is in a file of its own.", file=FileUse.READ)] = None
