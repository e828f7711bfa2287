"""When two spellings are one name."""

import re


def loose(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()
