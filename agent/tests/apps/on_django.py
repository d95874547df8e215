"""A Django project in one file. Its SQLite database reports each query as a call, as a hooked driver would."""

import os
from datetime import timedelta

import django
from django.conf import settings
from django.core import signing
from django.core.asgi import get_asgi_application
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import FileResponse, JsonResponse, StreamingHttpResponse
from django.middleware.csrf import get_token
from django.urls import path
from django.utils import timezone

from neo_agent.session import Call, Recording, current

settings.configure(
    SECRET_KEY=os.environ["KEY"],
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    SITE_ID=1,
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.sites"],
    MIDDLEWARE=["django.middleware.csrf.CsrfViewMiddleware"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["DATABASE"]}},
)
django.setup()

from django.contrib.contenttypes.models import ContentType  # noqa: E402
from django.contrib.sites.models import Site  # noqa: E402


def report(execute, sql, *arguments):
    if isinstance(session := current(), Recording):
        session.add(Call("postgresql", {"sql": sql}))
    elif session:
        session.match(Call("postgresql", {"sql": sql}), same=lambda call: call.ask["sql"])
    return execute(sql, *arguments)


def migrate(request):
    call_command("migrate", verbosity=0)
    ContentType.objects.clear_cache()
    return JsonResponse({})


def cached(request):
    with connection.execute_wrapper(report):
        kind = ContentType.objects.get_for_model(Site)
        return JsonResponse(
            [ContentType.objects.get_for_id(kind.id).model, Site.objects.get_current().name], safe=False
        )


def token(request):
    return JsonResponse({"csrf": get_token(request), "until": signing.dumps(str(timezone.now() + timedelta(1)))})


urlpatterns = [
    path("migrate", migrate),
    path("cached", cached),
    path("token", token),
    path("stream", lambda request: StreamingHttpResponse(str(timezone.now()) for _ in range(3))),
    path("file", lambda request: FileResponse(open(__file__, "rb"))),  # noqa: PTH123, SIM115
]
wsgi, asgi = get_wsgi_application(), get_asgi_application()
