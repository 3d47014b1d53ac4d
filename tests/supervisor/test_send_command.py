"""What the exit status of `panewatch send` tells a script."""


def test_only_a_wait_that_was_asked_for_fails_while_the_message_is_on_its_way(simulation, supervise, tmux):
    _, held = simulation.start_many(["free", "held"])
    tmux("copy-mode", "-t", held.pane.id)
    exporter = supervise("[supervision]\nmax_length = 20")

    def status(*args):
        return exporter.run("send", *args).returncode

    assert status("--wait", "60", "free", "one") == 0
    late = exporter.run("send", "--wait", "0.5", "held", "two")
    assert (late.returncode, "is queued for held" in late.stdout, "still on its way" in late.stderr) == (
        124,
        True,
        True,
    )
    assert status("--wait", "0.5", "--json", "ALL", "three") == 124
    assert [status("held", "four"), status("--wait", "0", "held", "five")] == [0, 0]
    assert [status(*flags, "held", "x" * 21) for flags in ((), ("--wait=0",), ("--wait=60",))] == [1, 1, 1]

    tmux("copy-mode", "-q", "-t", held.pane.id)
    assert status("--wait", "60", "ALL", "six") == 0
    assert len(exporter.audited("held", "message", "delivered")) == 5


def test_a_failure_for_one_of_all_outweighs_a_message_that_is_on_its_way(simulation, supervise, tmux, home):
    (home / "rules").mkdir()
    (home / "rules/plain.toml").write_text('process = "cat"\n[rules.idle]\nstate = "idle"\npattern = "ready"')
    tmux("copy-mode", "-t", simulation.start("held").pane.id)
    tmux.session("plain", "echo ready; exec cat")
    exporter = supervise("", "dry-run", "--rules-dir", home / "rules")
    exporter.until_state("plain", "idle")
    assert exporter.run("send", "--wait", "0.5", "held", "hello").returncode == 124
    assert exporter.run("send", "--wait", "0.5", "ALL", "hello").returncode == 1
    tmux("copy-mode", "-q", "-t", "held")
    assert exporter.run("send", "--wait", "60", "held", "hello").returncode == 0
