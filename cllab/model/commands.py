"""Commands in advice, spelt so that they work where the environment was never activated."""

import os
import shlex
import shutil
import sys
import sysconfig


def shell_command(name: str, *arguments: str) -> str:
    """A bare `pip` or `jupyter` may be missing, or another Python's. Then this gives the path."""
    ours, usual = shutil.which(name, path=sysconfig.get_path("scripts")), shutil.which(name)
    is_usual = not ours or (usual and os.path.samefile(ours, usual))
    words = [name if is_usual else str(ours), *arguments]
    if sys.platform != "win32":
        return shlex.join(words)
    spelt = " ".join(map(_for_powershell, words))
    return f"& {spelt}" if spelt.startswith("'") else spelt


def _for_powershell(word: str) -> str:
    is_plain = all(letter.isalnum() or letter in ":\\/._-" for letter in word)
    return word if is_plain else "'" + word.replace("'", "''") + "'"
