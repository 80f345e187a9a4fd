"""Where our four packages are."""

import os

# `python -m` puts the working folder first on the path, so from here nothing of a caller's can shadow them.
PACKAGES = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
