"""What a new-session request asks for, and the request that a hub gets for it."""

import json
from dataclasses import dataclass
from typing import Any

from neo.grid.webdriver.protocol import WebDriverError

MOST_ALTERNATIVES = 100
_BROWSER = ("browserName", "appium:deviceName", "deviceName")
_VERSION = ("browserVersion", "version")
_PLATFORM = ("platformName", "platform")
# Selenium's clients put the router's whole address here, with the password.
_REMOTE_URL = "se:remoteUrl"

Capabilities = dict[str, Any]


@dataclass(frozen=True)
class Wish:
    """One alternative of a request: an entry of `firstMatch`, or all that was asked."""

    browser: str
    version: str
    platform: str
    request: dict[str, Any]
    first_match: Capabilities | None

    def __str__(self) -> str:
        platform = f"on {self.platform}" if self.platform else ""
        return " ".join(
            part[:60] for part in (self.browser or "a browser with no name", self.version, platform) if part
        )

    def for_hub(self, version: str) -> bytes:
        """The request narrowed to this alternative and to the version that the quota gave."""
        request = dict(self.request)
        if self.first_match is not None:
            always, first = _cleaned(request["capabilities"].get("alwaysMatch") or {}), _cleaned(self.first_match)
            (first if "browserVersion" in first or not always else always)["browserVersion"] = version
            request["capabilities"] = {"alwaysMatch": always, "firstMatch": [first]}
        if desired := request.get("desiredCapabilities"):
            desired = request["desiredCapabilities"] = _cleaned(desired) | {"version": version}
            if "browserVersion" in desired:
                desired["browserVersion"] = version
            if self.first_match and "browserName" in self.first_match:
                desired["browserName"] = self.first_match["browserName"]
        return json.dumps(request).encode()


def speaks_json_wire(request: dict[str, Any]) -> bool:
    return "desiredCapabilities" in request and "capabilities" not in request


def read_wishes(request: dict[str, Any]) -> list[Wish]:
    """The alternatives, best first. Selenium 3 speaks both dialects at once, and may name a version in only one."""
    desired = _object(request, "desiredCapabilities")
    if request.get("capabilities") is None:
        if not desired:
            raise _invalid("it has neither `capabilities` nor `desiredCapabilities`")
        return [Wish(_first(_BROWSER, desired), _first(_VERSION, desired), _first(_PLATFORM, desired), request, None)]

    capabilities = _object(request, "capabilities")
    always = _object(capabilities, "alwaysMatch")
    alternatives = capabilities.get("firstMatch") or [{}]
    if not isinstance(alternatives, list) or not all(isinstance(entry, dict) for entry in alternatives):
        raise _invalid("`firstMatch` must be a list of objects")
    if len(alternatives) > MOST_ALTERNATIVES:
        raise _invalid(f"`firstMatch` has more than {MOST_ALTERNATIVES} entries")
    wishes = []
    for entry in alternatives:
        if twice := [name for name in entry if entry[name] is not None and always.get(name) is not None]:
            raise _invalid(f"`{twice[0][:60]}` is in both `alwaysMatch` and `firstMatch`")
        browser = _first(_BROWSER, entry, always, desired)
        sources = (entry, always, desired) if _first(_BROWSER, desired) in ("", browser) else (entry, always)
        wishes.append(Wish(browser, _first(_VERSION, *sources), _first(_PLATFORM, *sources), request, entry))
    return wishes


def _first(names: tuple[str, ...], *sources: Capabilities) -> str:
    for name in names:
        for source in sources:
            if type(value := source.get(name)) in (str, int, float) and (text := str(value).strip()):
                return text
    return ""


def _object(parent: dict[str, Any], name: str) -> Capabilities:
    value = parent.get(name)
    if value is not None and not isinstance(value, dict):
        raise _invalid(f"`{name}` must be an object")
    return value or {}


def _cleaned(capabilities: Capabilities) -> Capabilities:
    """To WebDriver, a null is a capability that was not given."""
    return {name: value for name, value in capabilities.items() if name != _REMOTE_URL and value is not None}


def _invalid(cause: str) -> WebDriverError:
    return WebDriverError(400, "invalid argument", f"This is no request for a new session: {cause}.")
