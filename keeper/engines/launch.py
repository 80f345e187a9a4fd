"""Starts the engine that a profile uses. Only that engine's module is loaded."""

import importlib

from cloakctl.engines.memory import require_memory
from keeper.base.spec import LaunchSpec
from keeper.engines.base import Launch


def launch(spec: LaunchSpec) -> Launch:
    """The launcher is `start` in the module named after the engine, or in `remote`."""
    if not spec.options.endpoint:
        require_memory(spec.engine.min_memory_mb)
    module = "remote" if spec.options.endpoint else spec.engine.name
    started: Launch = importlib.import_module(f"keeper.engines.{module}").start(spec)
    return started
