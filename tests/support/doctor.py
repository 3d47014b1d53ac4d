import re


def has(report, level, pattern):
    """Whether a finding of that level in `doctor`'s report, with its remedy, matches."""
    return bool(re.search(rf"^  {level} +.*{pattern}", report.replace("\n        ", " "), re.MULTILINE))
