"""The agent of Neo's sandbox. It captures what build N asks and is told, and answers build N+1 from that."""

import os
from typing import Any

__version__ = "0.1.0"

# `neo-agent` sets this variable to "record" or "sandbox" for the command that it runs.
MODE_VARIABLE = "NEO_AGENT_MODE"
# It names the sandbox's private folder. The Unix sockets in it are all that N+1 can connect to.
FOLDER_VARIABLE = "NEO_AGENT_SOCKETS"
# These hold the values of --ignore and of --no-hook, one on each line.
IGNORE_VARIABLE = "NEO_AGENT_IGNORE"
NO_HOOK_VARIABLE = "NEO_AGENT_NO_HOOK"
# A sandboxed process makes this file in that folder once it has an application to stand in front of.
WRAPPED_FILE = "wrapped"

sandboxed = os.environ.get(MODE_VARIABLE) == "sandbox"


def wsgi(application: Any) -> Any:
    """Puts the agent in front of a WSGI application. Outside `neo-agent`, returns the application as it is."""
    from neo_agent.web import wrapping

    return wrapping.wrap_wsgi(application)


def asgi(application: Any) -> Any:
    """Puts the agent in front of an ASGI application. Outside `neo-agent`, returns the application as it is."""
    from neo_agent.web import wrapping

    return wrapping.wrap_asgi(application)
