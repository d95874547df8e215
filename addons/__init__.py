"""The mitmproxy addons: the steps that a request takes through the proxy, in their order."""

from neo.addons.answering import Answering
from neo.addons.forwarding import Forwarding
from neo.addons.mirroring import Mirroring
from neo.addons.recognising import Recognising
from neo.addons.recording import Recording
from neo.addons.sampling import Sampling
from neo.addons.step import Step
from neo.proxy.mirror import Mirror


def steps(mirror: Mirror) -> list[Step]:
    return [step(mirror) for step in (Recognising, Forwarding, Sampling, Mirroring, Recording, Answering)]
