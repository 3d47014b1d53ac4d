import msgspec
import pytest

from panewatch.config.supervision import Supervision
from panewatch.supervisor.policy.verdict import judge
from tests.supervisor.builders import bash


@pytest.fixture
def project(home):
    for folder in ("shop/src/deep", "shop/secrets", "outside/inner", "shop-other"):
        (home / folder).mkdir(parents=True)
    (home / "shop/src/out").symlink_to(home / "outside/inner")
    (home / "shop/src/dangling.py").symlink_to(home / "outside/new.py")
    (home / "shop/src/alias").symlink_to(home / "shop/secrets")
    (home / "shop/down").symlink_to(home / "shop/src/deep")
    return home / "shop"


@pytest.fixture
def verdict(project):
    def decide(call, cwd=project, config_file="", plain_name="", **rules):
        """A call may be a shell line, and a rule a `command` pattern."""
        for key in {"allow", "deny"} & rules.keys():
            rules[key] = [{"command": rule} if isinstance(rule, str) else rule for rule in rules[key]]
        call = bash(call) if isinstance(call, str) else call
        return judge(call, str(cwd), ["builder"], msgspec.convert(rules, Supervision), config_file, plain_name)

    return decide


@pytest.fixture
def choice(verdict):
    return lambda *call, **rules: verdict(*call, **rules).choice
