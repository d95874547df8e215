import pytest

from neo.errors import NeoError
from neo.grid.configuration import Configuration
from tests.grid.harness import Files, browser, host
from tests.support.processes import wait_until


@pytest.fixture
def files(tmp_path):
    files = Files(tmp_path)
    files.write_quota(browser(host(1)))
    return files


def test_edits_apply_without_a_restart_and_open_sessions_go_on(harness, router, hub):
    session_id, other, new_hub = router.open(), harness.router(), harness.hub()
    harness.users.write_text("ann:changed, user")
    harness.write_quota(browser(host(new_hub)))
    for instance in (router, other):
        wait_until(lambda: str(new_hub.port).encode() in instance.call("GET", "/quota", None, "ann", "changed").body)  # noqa: B023
        assert instance.request_session().status == 401
        assert instance.title(session_id).value == hub.port


def test_a_broken_file_keeps_the_last_good_one_and_says_where_once(files, caplog):
    configuration = Configuration(files.users, files.quota, keep_removed_hubs=60)
    files.write_quota(browser(host("x")))
    files.users.write_text("")
    for _ in range(2):
        configuration.reload()
    assert configuration.users.names == ["ann", "bob"]
    assert [offer.hub.port for offer in configuration.quotas["ann"].offers] == [1]
    assert caplog.text.count('ann.xml, line 4: <host> has port="x"') == caplog.text.count("properties is empty") == 1

    files.write_quota(browser(host(22)))
    configuration.reload()
    assert [offer.hub.port for offer in configuration.quotas["ann"].offers] == [22]
    assert len(configuration.errors) == 1


def test_a_deleted_quota_is_withdrawn_but_a_vanished_folder_is_an_error(files):
    files.write_quota(browser(host(2)), user="bob")
    configuration = Configuration(files.users, files.quota, keep_removed_hubs=0)
    (removed,) = configuration.quotas["bob"].offers
    (files.quota / "bob.xml").unlink()
    configuration.reload()
    assert (list(configuration.quotas), configuration.hub_for_session(removed.hub.id)) == (["ann"], None)

    files.quota.rename(files.quota.with_name("away"))
    configuration.reload()
    assert (list(configuration.quotas), len(configuration.errors)) == (["ann"], 1)


def test_one_broken_quota_does_not_keep_the_router_from_starting_but_all_do(files):
    files.write_quota("<", user="bob")
    assert list(Configuration(files.users, files.quota, keep_removed_hubs=0).quotas) == ["ann"]
    files.write_quota("<")
    with pytest.raises(NeoError, match=r"ann\.xml, line 2.*\n.*bob\.xml, line 2"):
        Configuration(files.users, files.quota, keep_removed_hubs=0)
