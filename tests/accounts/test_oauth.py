"""OAuth, with a Dovecot that verifies each token at the authorization server."""

import pytest
from accounts.oauth_server import CLIENT_ID, USER_CODE, Authority, serve_authority
from delivery.sorting.accounts import ImapMailbox
from delivery.sorting.dovecot import IS_INSTALLED, run_dovecot


@pytest.fixture(scope="module")
def servers():
    if not IS_INSTALLED:
        pytest.skip("dovecot-imapd is not installed")
    with (
        serve_authority(authority := Authority()) as internal_url,
        run_dovecot(introspection_url=f"{internal_url}/introspect") as dovecot,
        serve_authority(authority, dovecot.directory) as url,
    ):
        authority.url = f"{url}/common"
        yield authority, dovecot


@pytest.fixture
def authority(servers):
    servers[0].device_flow_count = 0
    return servers[0]


@pytest.fixture
def account(servers, authority, monkeypatch):
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(name, str(servers[1].certificate))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    account = ImapMailbox(servers[1])
    authority.user = account.user
    yield account
    account.client.logout()


@pytest.fixture
def sign_in(cli, account, authority):
    def sign_in(client_id=CLIENT_ID, status=0):
        options = ["--client-id", client_id, "--authority", authority.url, "--yes", "--no-service"]
        return cli("setup", account.location, *options, status=status).output

    return sign_in


def test_device_flow_signs_in_once_and_tokens_are_refreshed(
    cli, sign_in, account, authority, fill_account, secrets, home
):
    fill_account(account)
    authority.device_error = "authorization_pending"
    output = sign_in()
    assert USER_CODE in output
    authority.access_token = "expired"
    output += cli("sort").output + sign_in()
    assert (authority.device_flow_count, [*secrets.values()]) == (1, [authority.refresh_token])
    files = [path for root in (home, cli.database.parent) for path in root.rglob("*")]
    contents = output.encode() + b"".join(path.read_bytes() for path in files if path.is_file())
    assert authority.access_token.encode() not in contents
    assert authority.refresh_token.encode() not in contents


def test_revoked_token_is_renewed_by_setup(cli, sign_in, account, authority, fill_account, secrets):
    fill_account(account)
    sign_in()
    authority.refresh_token = "revoked"
    assert "sign in again" in cli("sort", status=1).stderr
    assert USER_CODE in cli("setup", "--yes", "--no-service").stdout
    cli("sort")


def test_failed_sign_in_saves_nothing(cli, sign_in, authority, secrets):
    assert "check --client-id" in sign_in("unknown", status=1)
    authority.device_error = "authorization_declined"
    assert "authorization_declined" in sign_in(status=1)
    authority.user = "someone-else"
    assert "rejected the token" in sign_in(status=1)
    assert (secrets, cli.read_records("accounts")) == ({}, [])


def test_oauth_requires_a_keyring(sign_in, authority):
    assert "needs a system keyring" in sign_in(status=1)
    assert authority.device_flow_count == 0
