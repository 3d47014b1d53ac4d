"""Names the repository of a conversation whose directory may be long gone."""

import os.path
import re

from panewatch.system.git import repository_and_branch

_IN_WORKTREES = re.compile(r"/(?:\.[\w-]+/worktrees|\.worktrees)/.*")


def repository_of(directory: str) -> str:
    """Where git's files do not tell, it is the name of the directory, or of the one that held it as a worktree."""
    if not directory:
        return ""
    repository = repository_and_branch(directory)[0] if os.path.isabs(directory) else ""
    # A home folder may be a repository of dotfiles, of which a deleted project was no part.
    if repository and (os.path.isdir(directory) or repository != os.path.basename(os.path.expanduser("~"))):
        return repository
    parts = directory.replace("\\", "/").rstrip("/")
    holder = _IN_WORKTREES.sub("", parts)
    is_in_home = holder.count("/") <= 2 and holder.startswith(("/home/", "/Users/", "/root"))
    return os.path.basename(parts if is_in_home else holder)
