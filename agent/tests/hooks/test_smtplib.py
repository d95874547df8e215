from types import SimpleNamespace

import pytest

from tests.hooks.servers import smtp_server


@pytest.fixture
def server(builds, tls):
    with smtp_server(tls.context) as server:
        builds.prepare(f"""
            import email.message, smtplib
            port = {server.server_address[1]}
            def send(text="Thanks", to="a@example.com", password="right", port=port, is_tls=False):
                message = email.message.EmailMessage()
                message["From"], message["To"] = "shop@example.com", to
                message["Message-ID"] = email.utils.make_msgid(domain="example.com")
                message.set_content(text)
                with (smtplib.SMTP_SSL if is_tls else smtplib.SMTP)("127.0.0.1", port, "shop") as client:
                    if not is_tls:
                        client.starttls()
                    client.login("shop", password)
                    return client.send_message(message)
        """)
        yield server


@pytest.mark.parametrize("is_tls", [False, True])
def test_a_mail_is_one_call_and_only_n_sends_it(builds, server, is_tls):
    server.is_tls = is_tls
    base = builds.unchanged(f"send(to='a@example.com, nobody@example.com', is_tls={is_tls})")
    assert base.result == "{'nobody@example.com': (550, b'Unknown')}"
    (ask,) = [SimpleNamespace(**call["ask"]) for call in base.calls]
    assert (ask.sender, ask.recipients) == ("shop@example.com", ["a@example.com", "nobody@example.com"])
    assert server.mails == [ask.message]


def test_errors_are_raised_again_with_their_fields(builds, server, closed_port):
    base = builds.unchanged(f"""
        found = []
        for options in dict(to="nobody@example.com"), dict(), dict(password="wrong"), dict(port={closed_port}):
            try:
                found.append(send(**options))
            except OSError as error:
                found.append((type(error).__name__, vars(error), error.errno, str(error)))
        found
    """)
    for expected in "'recipients': {'nobody@example.com': (550", "'smtp_code': 535", "'ConnectionRefusedError'":
        assert expected in base.result
    assert "wrong" not in repr(base.calls)


def test_a_changed_mail_and_a_further_one_are_not_sent(builds, server):
    _, new = builds.pair("send()", "send('Changed'), send(to='b@example.com')")
    assert (new.result, new.sources, new.problem, len(server.mails)) == ("({}, {})", ["similar", "made_up"], None, 1)


def test_a_mail_sent_by_hand_is_sent_and_not_compared(builds, server):
    base = builds.base.run("smtplib.SMTP('127.0.0.1', port, 'shop').data('Hello')", [])
    assert (base.problem["cause"], server.mails) == ("unhooked", [b"Hello\r\n"])
