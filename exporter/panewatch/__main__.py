"""The `panewatch` program."""

import sys


def main() -> None:
    if "--line" in sys.argv:
        from panewatch.quick_line import print_line

        if print_line(sys.argv[1:]):
            return
    from panewatch import cli

    cli.main()


if __name__ == "__main__":
    main()
