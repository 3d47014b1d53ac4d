import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from panewatch.errors import UserError
from panewatch.server.web.tokens import admin_token, webhook_token


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_tokens_are_made_once_private_and_unlike(home):
    state = home / "new" / "state"
    first = admin_token(state), webhook_token(state)
    assert first == (admin_token(state), webhook_token(state))
    assert first[0] != first[1] and min(map(len, first)) >= 32
    assert {file.name: mode(file) for file in state.iterdir()} == {"token": 0o600, "webhook-token": 0o600}
    assert mode(state) == 0o700


def test_those_who_start_together_agree(home):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(admin_token, [home / "state"] * 16))) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_that_a_person_saved_is_used_and_made_private(home, encoding):
    (home / "token").write_bytes("my-own-secret\r\n".encode(encoding))
    (home / "token").chmod(0o644)
    assert admin_token(home) == "my-own-secret"
    assert mode(home / "token") == 0o600


@pytest.mark.parametrize("text", ["", " \n", "two\nlines", "pässword"])
def test_an_unusable_token_is_an_error_and_is_kept(home, text):
    (home / "token").write_text(text)
    with pytest.raises(UserError, match="Delete it"):
        admin_token(home)
    assert (home / "token").read_text() == text


def test_a_state_folder_that_cannot_be_made(home):
    (home / "file").touch()
    with pytest.raises(UserError, match="--state-dir"):
        admin_token(home / "file" / "state")
