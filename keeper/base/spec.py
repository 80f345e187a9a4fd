"""What a keeper was asked to run: the profile, its options and its ports."""

from dataclasses import dataclass, field

from cloakctl.contract.options import OpenOptions
from cloakctl.contract.write_policy import WritePolicy
from cloakctl.engines.catalog import Engine, engine_named
from registry.identity import Identity, identity_of
from registry.profiles import Profile


@dataclass
class LaunchSpec:
    profile: Profile
    options: OpenOptions
    proxy_port: int
    own_ports: set[int] = field(default_factory=set)  # Loopback ports that no page may reach.
    write_policy: WritePolicy | None = None  # As it was at the start. Its rules may change, but not that there is one.

    def __post_init__(self) -> None:
        self.own_ports.add(self.proxy_port)

    @property
    def engine(self) -> Engine:
        assert self.options.engine
        return engine_named(self.options.engine)

    @property
    def binary(self) -> str:
        return self.engine.binary(self.profile.home, self.options.browser, "/")

    @property
    def identity(self) -> Identity:
        return identity_of(self.profile, self.options.locale, self.options.timezone)
