"""Sends the upstream its own name as `Host`, as a third party's API needs. Records keep what the caller sent."""

from neo.addons.base import Addon, guarded
from neo.capture.context import CaptureContext
from neo.http.signatures import signed_headers
from neo.mitm.flow import Flow


class UpstreamHost(Addon):
    def __init__(self, capture: CaptureContext, authority: str) -> None:
        super().__init__(capture)
        self._authority = authority

    @guarded
    def requestheaders(self, flow: Flow) -> None:
        request = flow.request.data
        if b"host" not in signed_headers(request.headers.fields, request.path):
            request.headers["Host"] = self._authority
