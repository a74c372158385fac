"""Compiles every source for macOS on Arm, with the flags of a build folder.

compile_for_mac.py BUILD ZIG HEADERS JOBS
"""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

build, zig, headers, jobs = sys.argv[1:]


def compiles(entry):
    flags = [word for word in shlex.split(entry["command"]) if word.startswith(("-D", "-I", "-W"))]
    includes = ["-idirafter", headers, "-isystem", f"{headers}/torch/csrc/api/include"]
    # toml++ takes <cfloat> for granted. With -E, Zig hands over to clang and expects no object file.
    how = [
        "-target",
        "aarch64-macos",
        "-std=gnu++20",
        "-include",
        "cfloat",
        "-E",
        "-Xclang",
        "-fsyntax-only",
    ]
    command = [zig, "c++", *how, "-Werror", "-Qunused-arguments", *flags, *includes, entry["file"]]
    return subprocess.run(command, check=False).returncode == 0


entries = json.loads(Path(build, "compile_commands.json").read_text())
sources = [entry for entry in entries if not entry["file"].endswith("embedded.cpp")]
with ThreadPoolExecutor(int(jobs)) as pool:
    results = list(pool.map(compiles, sources))
print(f"{sum(results)} of {len(results)} groups of sources compile for macOS.")
sys.exit(0 if results and all(results) else 1)
