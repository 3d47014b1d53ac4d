"""Makes the demo's folders look like git checkouts. It writes the few files that name a repository and a branch."""

from pathlib import Path

MAIN = "main"


def check_out(home: Path, repository: str, branch: str) -> Path:
    """The folder of `branch`: the repository's own for `main`, and a worktree for any other."""
    git_dir = home / repository / ".git"
    _write(git_dir / "HEAD", f"ref: refs/heads/{MAIN}")
    if branch == MAIN:
        return git_dir.parent
    name = branch.replace("/", "-")
    worktree, its_git_dir = home / "worktrees" / name / repository, git_dir / "worktrees" / name
    _write(its_git_dir / "HEAD", f"ref: refs/heads/{branch}")
    _write(its_git_dir / "commondir", "../..")
    _write(worktree / ".git", f"gitdir: {its_git_dir}")
    return worktree


def _write(file: Path, line: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"{line}\n", encoding="utf-8")
