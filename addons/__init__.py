"""The mitmproxy addons: the steps that a request takes through the proxy, in their order."""

from neo.addons.base import Step
from neo.addons.forwarded_for import Forwarding
from neo.addons.mirroring import Mirroring
from neo.addons.recognising import Recognising
from neo.addons.recording import Recording
from neo.addons.response_tag import Answering
from neo.addons.tagging import Sampling
from neo.mirroring.runtime import Mirror


def steps(mirror: Mirror) -> list[Step]:
    return [step(mirror) for step in (Recognising, Forwarding, Sampling, Mirroring, Recording, Answering)]
