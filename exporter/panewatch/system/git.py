"""Finds a directory's repository and branch from git's files, since running git would cost a hundred times more."""

import os

_LONGEST_FILE = 4096
_BRANCH = "ref: refs/heads/"


def repository_and_branch(directory: str) -> tuple[str, str]:
    """Both are empty outside a repository, and the branch is while HEAD is detached."""
    while True:
        git_dir = _git_dir(directory)
        if git_dir and (head := _first_line(f"{git_dir}/HEAD")):
            branch = head.removeprefix(_BRANCH) if head.startswith(_BRANCH) else ""
            # A repository in the reftable format has this in the place of its branch.
            return _name(directory, git_dir), "" if branch == ".invalid" else branch
        if directory == (parent := os.path.dirname(directory)):
            return "", ""
        directory = parent


def _git_dir(directory: str) -> str | None:
    try:
        if not os.access(own := f"{directory}/.git", os.F_OK):
            return None
    except ValueError:  # A log may name a directory that cannot exist.
        return None
    # In a worktree or a submodule it is a file that names the real one.
    link = _first_line(own)
    return os.path.join(directory, link.removeprefix("gitdir:").strip()) if link.startswith("gitdir:") else own


def _name(checkout: str, git_dir: str) -> str:
    """Worktrees go by the name of the repository that they share."""
    if not (common := _first_line(os.path.join(git_dir, "commondir"))):
        return os.path.basename(checkout)
    holder, name = os.path.split(os.path.normpath(os.path.join(git_dir, common)))
    return os.path.basename(holder) if name.startswith(".") else name.removesuffix(".git")


def _first_line(path: str) -> str:
    try:
        # Non-blocking, in case it is a named pipe.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.fsdecode(os.read(descriptor, _LONGEST_FILE)).partition("\n")[0].strip()
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        return ""
