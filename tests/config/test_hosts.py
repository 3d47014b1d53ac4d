"""The `host` setting."""

import pytest

from panewatch.config.hosts import Host, SshTarget, parse_hosts
from panewatch.config.load import load_settings
from panewatch.errors import UserError


@pytest.mark.parametrize(
    ("address", "ssh"),
    [
        ("ssh://Build_Box", SshTarget("Build_Box", None, "")),
        ("ssh://me@example.com@box:2222", SshTarget("me@example.com@box", 2222, "")),
        ("ssh://[::1]:22/srv/my%20state", SshTarget("::1", 22, "/srv/my state")),
        ("ssh://box/~/state", SshTarget("box", None, "~/state")),
        ("https://box.example.com/panewatch", None),
        ("http://10.0.0.5:3848", None),
    ],
)
def test_an_address_is_read(address, ssh):
    assert parse_hosts([f" gpu-2 = {address}/"]) == (Host("gpu-2", address, ssh),)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["ssh://box"], "must be NAME=ADDRESS"),
        (["build=me@box"], "must begin with ssh://"),
        (["a/b=ssh://box"], "a name is"),
        (["..=ssh://box"], "a name is"),
        (["build=ssh://-oProxyCommand=x"], "not valid"),
        (["build=ssh://-l@box"], "not valid"),
        (["build=ssh://box:0"], "not valid"),
        (["build=ssh://box:state"], "not valid"),
        (["build=http://[1.2]"], "not valid"),
        (["build=http://a..b"], "not valid"),
        (["build=ssh://box/a%0Ab"], "plain path"),
        (["build=http://box/?token=hunter2"], "plain path"),
        (["build=ssh://me:hunter2@box"], "must not hold a password"),
        (["build=https://hunter2@box"], "must not hold a user"),
        (["https://box/?token=hunter2"], "must be NAME=ADDRESS"),
        (["build=ssh://a", "Build=ssh://b"], "twice"),
        (["a=ssh://box", "b=ssh://box/"], "same address"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_repeated(given, cause, home):
    with pytest.raises(UserError, match=f"^--host: .*{cause}") as raised:
        load_settings({"host": tuple(given)}, {"HOME": str(home)})
    assert "hunter2" not in str(raised.value)


def test_hosts_come_from_the_variable_or_the_file(home):
    (file := home / "config.toml").write_text('host = "build=ssh://build"')
    assert load_settings({}, {"HOME": str(home)}, str(file)).host == ("build=ssh://build",)
    variables = {"HOME": str(home), "PANEWATCH_HOST": "a=ssh://a, b=http://b:1"}
    assert load_settings({}, variables).host == ("a=ssh://a", "b=http://b:1")
