"""The `panewatch` program."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["statusline"] and sys.argv[2:3] not in (["-h"], ["--help"]):
        from panewatch.quick_statusline import run

        sys.exit(run(sys.argv[2:]))
    if "--line" in sys.argv:
        from panewatch.quick_line import print_line

        if print_line(sys.argv[1:]):
            return
    from panewatch import cli

    cli.main()


if __name__ == "__main__":
    main()
