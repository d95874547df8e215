"""The agent of Neo's sandbox. It captures what build N asks and is told, and answers build N+1 from that."""

import os

__version__ = "0.1.0"

# `neo-agent` sets this variable to "record" or "sandbox" for the command that it runs.
MODE_VARIABLE = "NEO_AGENT_MODE"

sandboxed = os.environ.get(MODE_VARIABLE) == "sandbox"
