import codecs

from tests.storage.contents import files_in, run
from tests.support.processes import free_port


def test_a_list_of_hosts_is_probed_and_settings_are_printed_for_the_healthy(an_application, tmp_path):
    healthy, sick, healthy_at_its_path = (an_application() for _ in range(3))
    sick.status = healthy_at_its_path.status = 500
    lines = ["# shop", f" {healthy.address} # twice", f"http://{healthy.address}", "", sick.address]
    lines += [f"{healthy_at_its_path.address}/healthz", f"127.0.0.1:{free_port()}"]
    (tmp_path / "hosts").write_bytes(codecs.BOM_UTF8 + "\r\n".join(lines).encode())
    flags = ["--pool", "shop", "--count", 3, "--target", "new-1", "--percentage", 2.5]

    result = run("fleet", "pick", "s3://bucket/neo", "--hosts", tmp_path / "hosts", *flags)

    settings = (
        "MIRROR_ENABLED=true\nMIRROR_POOL=shop\nMIRROR_TARGET_HOSTNAME=new-1\nMIRROR_PERCENTAGE=2.5\n"
        "MIRROR_RESPONSE_DISPATCH_PATH=s3://bucket/neo\n"
    )
    hosts = sorted([healthy.address, healthy_at_its_path.address])
    assert (result.exit_code, result.stdout) == (1, "\n".join(f"# {host}\n{settings}" for host in hosts))
    assert f"{sick.address} was skipped: it answers 500" in result.stderr
    assert "the connection was refused" in result.stderr


def test_a_line_that_is_no_host_is_named_before_any_is_probed(an_application, tmp_path):
    application = an_application()
    (tmp_path / "hosts").write_text(f"{application.address}\ntwo words\n")

    result = run("fleet", "pick", tmp_path, "--hosts", tmp_path / "hosts")

    assert (result.exit_code, application.paths, files_in(tmp_path)) == (2, [], ["hosts"])
    assert "hosts line 2 is not a host" in result.stderr
