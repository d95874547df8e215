from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from neo.cli.exit_code import ExitCode
from neo.cli.parameters import (
    ADDRESS,
    DURATION,
    PATH,
    Parsed,
    header_option,
    is_given,
    methods_option,
    parse_flag,
    parse_header,
    postman_environment_option,
    site_option,
)
from neo.errors import NeoError
from neo.load.flags import parse_build_url, parse_share, parse_think
from neo.load.plan import SENDABLE_HEADER_VALUE, Plan, TrafficSource
from neo.load.thresholds import parse_threshold
from neo.load.worker_config import WorkerConfig
from neo.text.addresses import Address

_FLAGS_WITH_JOIN = ("scenarios", "users", "headers", "workers", "join")
_FLAGS_OF_A_FILE = ("store", "sites", "postman_environment", "methods", "seed")


@click.command("load", context_settings={"show_default": True})
@click.argument("scenarios", type=PATH, required=False)
@click.option("--new", "--host", "new", metavar="URL", help="The build to stress: N+1.")
@click.option("--base", "--baseline", "base", metavar="URL", help="Build N, which gets the same workload first.")
@click.option("--clients", type=click.IntRange(1, 1_000_000), default=10, metavar="N", help="Clients at the peak.")
@click.option("--ramp-up", type=DURATION, default="10s", help="Clients arrive evenly over this time.")
@click.option("--steady", type=DURATION, default="1m", help="All clients stay for this time.")
@click.option("--ramp-down", type=DURATION, default="10s", help="Clients leave evenly over this time.")
@click.option("--think", type=Parsed("duration", parse_think), default="1s", help="Pause after a scenario, or 1s-3s.")
@click.option("--scenarios-per-client", type=click.IntRange(1), metavar="N", help="Replace a client after this many.")
@click.option("--users", type=PATH, metavar="FILE", help="Accounts, as CSV or JSON.")
@click.option("--jwt-ratio", type=Parsed("share", parse_share), default="0.9", help="Share of logins by token.")
@header_option
@click.option(
    "--transport", type=click.Choice(["rest", "socketio"], False), default="rest", help="For Feathers services."
)
@click.option("--api-prefix", default="", metavar="PATH", help="Goes before each service's name, such as /api.")
@click.option("--socket-path", metavar="PATH", help="Where Socket.IO listens, if not at /socket.io.")
@click.option("--timeout", type=DURATION, default="30s", help="A step that takes longer fails.")
@click.option("--insecure", is_flag=True, help="Accept any TLS certificate.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=1, metavar="N", help="Seeds every random choice.")
@click.option("--from", "store", metavar="SOURCE", help="Take the requests from a store, an access log or a recording.")
@click.option("--pool", metavar="POOL", help="With --from: the pool, if the store has several.")
@click.option("--last", type=DURATION, default="1h", help="With --from: use this much of the newest traffic.")
@site_option
@postman_environment_option
@methods_option
@click.option("--fail-if", type=Parsed("rule", parse_threshold), multiple=True, help='Such as "p95>300ms". Repeatable.')
@click.option("-o", "--output", type=PATH, default="neo-load", metavar="DIR", help="The folder for the results.")
@click.option("--workers", type=click.IntRange(0, 1024), metavar="N", help="Local processes. Default: one per CPU.")
@click.option("--listen", type=ADDRESS, help="The address at which workers of other machines join.")
@click.option("--remote-workers", type=click.IntRange(1), metavar="N", help="With --listen: workers to wait for.")
@click.option("--join", type=ADDRESS, help="Run only workers, for the run that listens at this address.")
def command(scenarios: Path | None, users: Path | None, join: Address | None, **flags: Any) -> None:
    """Stress a build with many clients that run SCENARIOS, a Python file or a folder of them.

    Exits with 0 for a pass, 1 for a broken threshold, 2 for a mistake and 3 for an inconclusive run.

    \b
    Examples:
      neo load shop.py --new https://staging.example.com --clients 500 --steady 5m --fail-if "p95>300ms"
      neo load --from s3://mirror/shop --base http://n.test --new http://next.test --fail-if "p95>1.2x"
    """
    if not all(map(find_spec, ("locust", "socketio", "websocket"))):
        raise NeoError('neo load needs Locust: run pip install ".[load]" in the checkout')
    from neo.wire.tls import tls_context_from_environment

    tls_context_from_environment()  # A wrong MIRROR_CA_FILE is refused here, not in each worker.
    source = None
    if flags["store"]:
        source = TrafficSource(**{name: flags[name] for name in TrafficSource.__struct_fields__})
    if join:
        _check_join_flags(source)
        config = _worker_config(scenarios, users, flags["headers"])

        from neo.load.runner import join_load_test

        join_load_test(join, config, file=source, seed=flags["seed"], workers=flags["workers"])
        return
    new_url = _parse_url(["--new", "--host"], flags["new"])
    base_url = _parse_url(["--base", "--baseline"], flags["base"])
    settings = {name: flags[name] for name in Plan.__struct_fields__ if name in flags}
    plan = Plan(**settings, host=new_url or "", jwt_ratio_was_given=is_given("jwt_ratio"))
    _check_flags(plan, scenarios, source, flags)
    config = _worker_config(scenarios, users, flags["headers"])

    from neo.load.output.terminal import print_result
    from neo.load.runner import run_load_test

    result = run_load_test(
        plan,
        config,
        source=source,
        base_url=base_url,
        thresholds=flags["fail_if"],
        folder=flags["output"],
        workers=flags["workers"],
        listen=flags["listen"],
        remote_workers=flags["remote_workers"] or 0,
    )
    print_result(result)
    click.echo(f"Results: {flags['output'] / 'index.html'}")
    is_mistake = result.has_mistakes and result.verdict != "issues"
    raise click.exceptions.Exit(ExitCode.ERROR if is_mistake else ExitCode[result.verdict.upper()])


def _parse_url(spellings: list[str], text: str | None) -> str | None:
    return None if text is None else parse_flag(spellings, parse_build_url, text)


def _parse_latin1_header(text: str) -> tuple[str, str]:
    name, value = parse_header(text)
    if not SENDABLE_HEADER_VALUE.fullmatch(value):
        raise ValueError("neo load can send only printable Latin-1 characters in a header")
    return name.title(), value


def _worker_config(scenarios: Path | None, users: Path | None, header_flags: tuple[str, ...]) -> WorkerConfig:
    from neo.load.accounts import read_accounts
    from neo.load.scenarios import scenario_files

    headers = dict(parse_flag("--header", _parse_latin1_header, text) for text in header_flags)
    if scenarios:
        scenario_files(scenarios)  # A wrong path is refused here, not in each worker.
    accounts = read_accounts(users) if users else []
    return WorkerConfig(scenarios=str(scenarios) if scenarios else None, accounts=accounts, headers=headers)


def _check_join_flags(source: TrafficSource | None) -> None:
    if source and not source.is_file:
        raise click.UsageError(f"{source.store} is not a file. A store's requests come from the run you join")
    own = {*_FLAGS_WITH_JOIN, *(_FLAGS_OF_A_FILE if source else ())}
    _refuse_flags(set(click.get_current_context().params) - own, "comes from the run you join")


def _check_flags(plan: Plan, scenarios: Path | None, source: TrafficSource | None, flags: dict[str, Any]) -> None:
    has_ratio_limit = any(threshold.needs_baseline for threshold in flags["fail_if"])
    for is_wrong, message in (
        (not (scenarios or source), "give a file of SCENARIOS, or --from SOURCE"),
        (not plan.host, "give the build to stress with --new"),
        (not plan.duration, "the run has no length: give --steady, --ramp-up or --ramp-down"),
        (not plan.timeout, "give a --timeout above 0"),
        (has_ratio_limit and not flags["base"], "a limit such as 1.2x needs --base"),
        (bool(flags["listen"]) != bool(flags["remote_workers"]), "give --listen and --remote-workers together"),
        (flags["workers"] == 0 and not flags["listen"], "with --workers 0, others must join: give --listen"),
    ):
        if is_wrong:
            raise click.UsageError(message)
    if not source:
        _refuse_flags({"pool", "last", "methods", "sites", "postman_environment"}, "needs --from")
    elif source.is_file:
        _refuse_flags({"pool", "last"}, "selects records of a store, and --from names a file")
    else:
        _refuse_flags({"sites"}, "selects requests of a file, and --from names none")
        _refuse_flags({"postman_environment"}, "is for a Postman collection, and --from names none")


def _refuse_flags(names: set[str], why: str) -> None:
    for parameter in click.get_current_context().command.params:
        if parameter.name in names and is_given(parameter.name):
            flag = next(flag for flag in parameter.opts if flag.startswith("--"))
            raise click.UsageError(f"{flag} {why}")
