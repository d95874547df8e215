"""Neither its server nor its framework is known to the agent."""

import sys
from wsgiref.simple_server import make_server

import echo

import neo_agent

server = make_server("127.0.0.1", 0, neo_agent.wsgi(echo.wsgi) if "wrapped" in sys.argv else echo.wsgi)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
