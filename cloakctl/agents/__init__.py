"""What cloakctl gives to agent harnesses: a skill, a hermes plugin, and the setup that installs them."""

from pathlib import Path

PACKAGE = Path(__file__).parent
SKILL = PACKAGE / "SKILL.md"
