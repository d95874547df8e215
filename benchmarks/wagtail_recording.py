"""Records Wagtail, the open-source CMS, for the mutation benchmark.

    python -m benchmarks.wagtail_recording [FILE]

Installs Wagtail from PyPI into a folder of its own, makes its starter site with made-up pages, and runs that one build
three times on loopback, each over its own copy of the database. Every request goes to all three, as a signed-in editor
or as a visitor. The replies are written as BASE, NEW and CONTROL records, ready for `neo import`.
"""

import gzip
import http.client
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from neo.mirror_id import new_id
from neo.record import FORMAT, SIDES, Record, Request, Response, Side
from tests.support.processes import free_port, processes
from tests.support.programs import ROOT

WAGTAIL = "wagtail==8.0.1"
FOLDER = ROOT / ".tools" / "wagtail"
RECORDING = FOLDER / "recording.jsonl.gz"

_SETTINGS = """
import os
from .dev import *
DEBUG = False
ROOT_URLCONF = "site_under_test.recorded_urls"
DATABASES["default"]["NAME"] = os.environ["DATABASE"]
INSTALLED_APPS += ["wagtail.api.v2", "rest_framework", "django.contrib.sitemaps"]
WAGTAIL_ENABLE_UPDATE_CHECK = False
WAGTAIL_GRAVATAR_PROVIDER_URL = None
"""
_URLS = """
from django.urls import path
from wagtail.api.v2.router import WagtailAPIRouter
from wagtail.api.v2.views import PagesAPIViewSet
from wagtail.contrib.redirects.api import RedirectsAPIViewSet
from .urls import urlpatterns
api = WagtailAPIRouter("api")
api.register_endpoint("pages", PagesAPIViewSet)
api.register_endpoint("redirects", RedirectsAPIViewSet)
urlpatterns = [path("api/", api.urls), *urlpatterns]
"""
_CONTENT = """
import random
from datetime import UTC, datetime
from django.contrib.auth.models import User
from django.test import Client
from home.models import HomePage
from wagtail.contrib.redirects.models import Redirect
from wagtail.models import ModelLogEntry, Page, PageLogEntry, Revision
words = "rye spelt sourdough bagel oven flour crust seed starter loaf honey walnut".split()
pick = random.Random(1)
editor = User.objects.create_superuser("editor", "editor@example.com")
home = HomePage.objects.get()
for section in words[:4]:
    parent = home.add_child(instance=HomePage(title=section.title(), slug=section))
    for number in range(8):
        title, about = " ".join(pick.sample(words, 3)).title(), " ".join(pick.choices(words, k=14))
        page = parent.add_child(instance=HomePage(title=title, slug=f"{section}-{number}", search_description=about))
        page.save_revision(user=editor, log_action=True).publish(user=editor)
        Redirect.add_redirect(f"/old/{section}-{number}", page)
earlier = datetime(2025, 3, 4, 9, 30, tzinfo=UTC)
Page.objects.update(first_published_at=earlier, last_published_at=earlier, latest_revision_created_at=earlier)
Revision.objects.update(created_at=earlier)
for log in (PageLogEntry, ModelLogEntry):
    log.objects.update(timestamp=earlier)
client = Client()
client.force_login(editor)
User.objects.update(last_login=earlier)
print(client.cookies["sessionid"].value)
"""
_PAGES = range(5, 13)
_AS_VISITOR = [
    *("/", "/rye/", "/rye/rye-1/", "/nope/", "/old/rye-2", "/admin/login/", "/admin/password_reset/"),
    *(f"/search/?query={word}" for word in ("rye", "oven", "honey", "seed")),
    *(f"/api/pages/?fields=*&limit=10&offset={offset}" for offset in range(0, 36, 6)),
    *(f"/api/pages/{page}/" for page in _PAGES),
    *("/api/pages/?search=oven", "/api/pages/999/", "/api/redirects/"),
]
_AS_EDITOR = [
    *("/admin/", "/admin/account/", "/admin/users/", "/admin/groups/", "/admin/redirects/", "/admin/sites/"),
    *("/admin/images/", "/admin/documents/", "/admin/reports/site-history/", "/admin/reports/aging-pages/"),
    *("/django-admin/", "/django-admin/auth/user/", "/django-admin/auth/group/"),
    *(f"/admin/pages/{page}/" for page in (3, 4, 13, 22)),
    *(f"/admin/pages/{page}/{view}/" for page in _PAGES[:4] for view in ("edit", "history", "copy", "delete")),
    *(f"/admin/pages/search/?q={word}" for word in ("rye", "loaf")),
    *(f"/admin/api/main/pages/?child_of={page}&for_explorer=1" for page in (3, 4, 13, 22)),
    *(f"/admin/api/main/pages/{page}/" for page in _PAGES[:4]),
    *(f"/admin/choose-page/{page}/" for page in (3, 4)),
]


def record_wagtail(target: Path = RECORDING) -> Path:
    python = _install()
    with tempfile.TemporaryDirectory() as scratch, processes() as start:
        site = Path(scratch)
        session = _make_site(python, site)
        ports = {side: free_port() for side in SIDES}
        for side, port in ports.items():
            database = shutil.copy(site / "db.sqlite3", site / f"{side}.sqlite3")
            command = [python, "manage.py", "runserver", "--noreload", f"127.0.0.1:{port}"]
            start(command, port, {**_environment(site), "DATABASE": database}, site)
        lines = []
        for path in _AS_VISITOR + _AS_EDITOR:
            headers = {"Host": "localhost", "Accept": "application/json" if "/api/" in path else "text/html"}
            headers |= {"Cookie": f"sessionid={session}"} if path in _AS_EDITOR else {}
            mirror_id = new_id(time.time())
            lines += [msgspec.json.encode(_fetch(mirror_id, side, ports[side], path, headers)) for side in SIDES]
    target.write_bytes(gzip.compress(b"\n".join(lines) + b"\n"))
    return target


def _install() -> Path:
    python = FOLDER / "venv" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", FOLDER / "venv"], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "--disable-pip-version-check", WAGTAIL], check=True)
    return python


def _environment(site: Path) -> dict[str, str]:
    return {"DJANGO_SETTINGS_MODULE": "site_under_test.settings.recorded", "DATABASE": str(site / "db.sqlite3")}


def _make_site(python: Path, site: Path) -> str:
    """Returns the editor's session id."""

    def manage(*arguments: str) -> str:
        command = [str(python), "manage.py", *arguments]
        return subprocess.run(
            command, cwd=site, env=_environment(site), check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    subprocess.run([python.with_name("wagtail"), "start", "site_under_test", site], check=True, stdout=subprocess.PIPE)
    (site / "site_under_test" / "settings" / "recorded.py").write_text(_SETTINGS)
    (site / "site_under_test" / "recorded_urls.py").write_text(_URLS)
    manage("migrate")
    return manage("shell", "-c", _CONTENT).split()[-1]


def _fetch(mirror_id: str, side: Side, port: int, path: str, headers: dict[str, str]) -> Record:
    started_at = datetime.now(UTC)
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request("GET", path, headers=headers)
    reply = connection.getresponse()
    response = Response(status=reply.status, headers=reply.getheaders(), body=reply.read().decode())
    connection.close()
    request = Request(method="GET", url=f"http://localhost{path}", headers=list(headers.items()))
    return Record(
        format=FORMAT,
        id=mirror_id,
        side=side,
        pool="wagtail",
        started_at=started_at,
        request=request,
        response=response,
    )


if __name__ == "__main__":
    print(record_wagtail(*map(Path, sys.argv[1:2])))
