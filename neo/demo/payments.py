"""The payments service. Every call that reaches it takes money, so only build N may."""

import json
import secrets
from dataclasses import dataclass, field

from neo.demo.server import Request, Response, json_response


@dataclass
class Payments:
    ledger: list[object] = field(default_factory=list)

    def handle(self, request: Request) -> Response:
        self.ledger.append(json.loads(request.body))
        return json_response({"id": f"ch_{secrets.token_hex(12)}", "status": "succeeded"}, 201)
