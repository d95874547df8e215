"""`neo load`."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from neo.cli.exit_code import ExitCode
from neo.cli.parameters import ADDRESS, DURATION, PATH, Parsed
from neo.errors import NeoError
from neo.load.flags import parse_build_url, parse_share, parse_think
from neo.load.plan import Plan, TrafficSource, parse_header, parse_methods
from neo.load.thresholds import parse_threshold
from neo.load.worker_config import WorkerConfig
from neo.text.quantities import Address


def _unquoted(name: str, parse: Callable[[str], Any]) -> Parsed:
    """For a value that may hold a credential, which the usual message would quote."""

    def convert(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return Parsed(name, convert)


_URL = _unquoted("url", parse_build_url)
_HEADER = _unquoted('"name: value"', parse_header)
_FOR_A_JOINING_MACHINE = ("scenarios", "users", "header", "workers", "join")
_EXIT_CODES = {"pass": ExitCode.PASS, "issues": ExitCode.ISSUES, "inconclusive": ExitCode.INCONCLUSIVE}


@click.command("load", context_settings={"show_default": True})
@click.argument("scenarios", type=PATH, required=False)
@click.option("--host", type=_URL, help="The build to stress.")
@click.option("--baseline", type=_URL, help="Build N: gets the same workload first, and is reported beside it.")
@click.option("--clients", type=click.IntRange(1, 1_000_000), default=10, metavar="N", help="Clients at the peak.")
@click.option("--ramp-up", type=DURATION, default="10s", help="Clients arrive evenly over this time.")
@click.option("--steady", type=DURATION, default="1m", help="All of them stay for this time.")
@click.option("--ramp-down", type=DURATION, default="10s", help="They leave evenly over this time.")
@click.option("--think", type=Parsed("duration", parse_think), default="1s", help="Pause after a scenario, or 1s-3s.")
@click.option("--scenarios-per-client", type=click.IntRange(1), metavar="N", help="Then a new client takes its place.")
@click.option("--users", type=PATH, metavar="FILE", help="Accounts, as CSV or JSON.")
@click.option("--jwt-ratio", type=Parsed("share", parse_share), default="0.9", help="Clients that reuse a token.")
@click.option("-H", "--header", type=_HEADER, multiple=True, help="Sent with every request. Repeatable.")
@click.option("--transport", type=click.Choice(["rest", "socketio"], False), default="rest", help="For services.")
@click.option("--api-prefix", default="", metavar="PATH", help="Goes before each service's name, such as /api.")
@click.option("--socket-path", metavar="PATH", help="Where Socket.IO listens, if not at /socket.io.")
@click.option("--timeout", type=DURATION, default="30s", help="A step that takes longer fails.")
@click.option("--insecure", is_flag=True, help="Accept any TLS certificate.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=1, metavar="N", help="For every random choice.")
@click.option("--from", "store", metavar="STORE", help="Take the requests from mirrored production traffic.")
@click.option("--pool", metavar="POOL", help="With --from: the pool, if the store has several.")
@click.option("--last", type=DURATION, default="1h", help="With --from: the store's newest traffic of this length.")
@click.option("--methods", type=Parsed("list", parse_methods), default="GET,HEAD,OPTIONS", help="With --from: to send.")
@click.option("--fail-if", type=Parsed("rule", parse_threshold), multiple=True, help='Such as "p95>300ms". Repeatable.')
@click.option("-o", "--output", type=PATH, default="neo-load", metavar="DIR", help="The folder for the results.")
@click.option("--workers", type=click.IntRange(0, 1024), metavar="N", help="Processes here. Default: one for each CPU.")
@click.option("--listen", type=ADDRESS, help="Where workers of other machines join.")
@click.option("--remote-workers", type=click.IntRange(1), metavar="N", help="With --listen: how many to wait for.")
@click.option("--join", type=ADDRESS, help="Be workers for the run that listens there.")
def command(scenarios: Path | None, users: Path | None, join: Address | None, **flags: Any) -> None:
    """Stress a build with many clients that run SCENARIOS, a Python file or a folder of them.

    Exits with 0 for a pass, 1 for a broken threshold, 2 for a mistake and 3 for a run that proves nothing.

    \b
    Examples:
      neo load shop.py --host https://staging.example.com --clients 500 --steady 5m --fail-if "p95>300ms"
      neo load --from s3://mirror/shop --baseline http://n.test --host http://next.test --fail-if "p95>1.2x"
    """
    if not all(map(find_spec, ("locust", "socketio", "websocket"))):
        raise NeoError('neo load needs Locust: run pip install ".[load]" in the checkout')
    from neo.load.master import processes
    from neo.wire.tls import trusting_environment

    trusting_environment()  # A wrong file is refused here, not in each worker.
    if join:
        _refuse(set(click.get_current_context().params) - set(_FOR_A_JOINING_MACHINE), "comes from the run you join")
        processes.join(join, _worker_config(scenarios, users, flags["header"]), flags["workers"])
        return
    settings = {name: flags[name] for name in Plan.__struct_fields__ if name in flags}
    plan = Plan(**settings, jwt_ratio_was_given=_was_given("jwt_ratio"))
    _check(plan, scenarios, flags)
    config = _worker_config(scenarios, users, flags["header"])

    from neo.load.output.terminal import print_result
    from neo.load.runner import run_load_test

    result = run_load_test(
        plan,
        config,
        source=TrafficSource(flags["store"], flags["pool"], flags["last"], flags["methods"])
        if flags["store"]
        else None,
        base_url=flags["baseline"],
        thresholds=flags["fail_if"],
        folder=flags["output"],
        workers=flags["workers"],
        listen=flags["listen"],
        remote_workers=flags["remote_workers"] or 0,
    )
    print_result(result)
    click.echo(f"Results: {flags['output'] / 'index.html'}")
    is_mistake = result.has_mistakes and result.verdict != "issues"
    raise click.exceptions.Exit(ExitCode.ERROR if is_mistake else _EXIT_CODES[result.verdict])


def _worker_config(scenarios: Path | None, users: Path | None, headers: tuple[tuple[str, str], ...]) -> WorkerConfig:
    from neo.load.accounts import read_accounts
    from neo.load.scenarios import scenario_files

    if scenarios:
        scenario_files(scenarios)
    accounts = read_accounts(users) if users else []
    return WorkerConfig(scenarios=str(scenarios) if scenarios else None, accounts=accounts, headers=dict(headers))


def _check(plan: Plan, scenarios: Path | None, flags: dict[str, Any]) -> None:
    relative = any(threshold.needs_baseline for threshold in flags["fail_if"])
    for is_wrong, way_out in (
        (not (scenarios or flags["store"]), "give a file of SCENARIOS, or --from STORE"),
        (not plan.host, "give the build to stress with --host"),
        (not plan.duration, "the run has no length: give --steady, --ramp-up or --ramp-down"),
        (not plan.timeout, "give a --timeout above 0"),
        (relative and not flags["baseline"], "a limit such as 1.2x needs --baseline"),
        (bool(flags["listen"]) != bool(flags["remote_workers"]), "give --listen and --remote-workers together"),
        (flags["workers"] == 0 and not flags["listen"], "with --workers 0, others must join: give --listen"),
    ):
        if is_wrong:
            raise click.UsageError(way_out)
    if not flags["store"]:
        _refuse({"pool", "last", "methods"}, "needs --from")


def _refuse(names: set[str], why: str) -> None:
    for parameter in click.get_current_context().command.params:
        if parameter.name in names and _was_given(parameter.name):
            raise click.UsageError(f"{parameter.opts[-1]} {why}")


def _was_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
