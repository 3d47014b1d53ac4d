import re
import tomllib
from pathlib import Path

import pytest

from panewatch.config.load import load_settings
from panewatch.errors import UserError


def load(home, text):
    (home / "config.toml").write_text(text)
    return load_settings({}, {"HOME": str(home)}, str(home / "config.toml")).supervision


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[supervision]\nalow = []", "unknown key `supervision.alow`"),
        ('[[supervision.allow]]\ncommand = "ls"\nagents = "a"', "unknown key `supervision.allow[0].agents`"),
        ("[[supervision.allow]]", "exactly one of"),
        ('[[supervision.allow]]\ncommand = "ls"\nwrite = "**"', "exactly one of"),
        ('[[supervision.allow]]\ncommand = "make && ls"', "one simple command"),
        ('[[supervision.deny]]\ncommand = "rm*"', "only as its last word"),
        ('[[supervision.allow]]\ncommand = " "', "one simple command"),
        ('[[supervision.allow]]\ncommand = "ls"\nremember = true', 'needs write = "**"'),
        ('[[supervision.allow]]\nwrite = "/tmp/**"\nremember = true', 'needs write = "**"'),
        ('[[supervision.deny]]\nwrite = "**"\nremember = true', "belongs in an allow rule"),
        ('[[supervision.deny]]\nwrite = "secrets/** "', "ends with a space"),
        ('[[supervision.allow]]\nwrite = "../x"', "without `..`"),
        ('[[supervision.agents]]\nname = "admin"\ndir = "/"', "neither ADMIN nor ALL"),
        ('[[supervision.agents]]\nname = "a"\ndir = "src"', "must start with"),
        ('[supervision]\nagents = [{name = "a", dir = "/"}, {name = "A", dir = "/"}]', "used twice"),
        ("[supervision.nudge]\nafter = 5", "missing required field `prompt`"),
        ("[supervision]\nexpire_after = nan", "expire_after"),
    ],
)
def test_a_mistake_is_named(home, text, complaint):
    with pytest.raises(UserError, match=re.escape(complaint)):
        load(home, text)


def test_nothing_is_answered_or_prompted_by_default(home):
    config = load(home, "")
    assert (config.allow, config.deny, config.nudge, config.continue_) == ((), (), None, None)


def test_the_manuals_examples_load_and_it_names_every_key(home):
    docs = Path(__file__).parents[2] / "docs"
    pages = ("supervisor", "messages", "rules", "resume", "reference/supervisor")
    manual = "".join((docs / f"{page}.md").read_text() for page in pages)
    examples = "\n".join(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL))
    config = load(home, examples)
    assert config.allow and config.routes and config.agents and config.nudge and config.continue_
    written = tomllib.loads(examples)["supervision"]
    assert [key for key in config.__struct_encode_fields__ if key not in written and f"`{key}`" not in manual] == []
