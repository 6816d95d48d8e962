"""Start child.py, and find out whether llama.cpp can run on this computer."""

import functools
import importlib.util
import os
import subprocess
import sys

from reflexion_core.models.local import child

# Only what Python and a graphics driver need, so that no key can come along under any name.
_INHERITED = frozenset(
    {"APPDATA", "HOME", "LOCALAPPDATA", "PATH", "SYSTEMROOT", "USERPROFILE", "WINDIR"}
    | {"LANG", "LC_ALL", "LC_CTYPE", "TEMP", "TMP", "TMPDIR"}
    | {"DYLD_LIBRARY_PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE"}
    | {"CUDA_PATH", "CUDA_VISIBLE_DEVICES", "GGML_VK_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}
)
# SIGILL, and its Windows counterpart.
_ILLEGAL_INSTRUCTION = (-4, 0xC000001D)
_CHECK_TIMEOUT_S = 120
_INSTEAD = "choose another model, such as one served by Ollama"

NEEDS_NEWER_PROCESSOR = (
    "The built-in model's runtime needs processor instructions, such as AVX2, that this computer "
    f"lacks. Build xllamacpp from source, or {_INSTEAD}."
)


def spawn(command: str) -> "subprocess.Popen[bytes]":
    """Run child.py with all its output in one pipe, out of reach of the terminal's Ctrl-C."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    env = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
    # By default OpenMP's threads spin so long that a busy computer makes the model crawl.
    env["GOMP_SPINCOUNT"] = "1000"
    return subprocess.Popen(
        # -P keeps this folder's modules from hiding installed ones.
        [sys.executable, "-P", "-X", "utf8", child.__file__, command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=env,
        start_new_session=sys.platform != "win32",
        creationflags=flags,
    )


def lacks_instructions(exit_status: int | None) -> bool:
    """Whether the child ended because the processor is too old for it."""
    return exit_status == child.NO_AVX2 or exit_status in _ILLEGAL_INSTRUCTION


@functools.cache
def unavailable_reason() -> str | None:
    """Why no local model can run here, or None. Tried in a child, where a crash is harmless."""
    if importlib.util.find_spec("xllamacpp") is None:
        return (
            "The built-in model's runtime, xllamacpp, is not installed. Run `pip install "
            f"xllamacpp`, or {_INSTEAD}."
        )
    try:
        status, output = _check()
    except OSError as error:
        status, output = 1, str(error)
    if status == 0:
        return None
    if lacks_instructions(status):
        return NEEDS_NEWER_PROCESSOR
    cause = output.strip().rpartition("\n")[2] or f"exit status {status}"
    remedy = "Run `pip install --force-reinstall xllamacpp`"
    if "libgomp" in cause:
        # The Linux wheel expects it from the system, and slim images leave it out.
        remedy = "Install the system's OpenMP library (libgomp1 on Debian and Ubuntu)"
    return f"The built-in model's runtime does not start ({cause}). {remedy}, or {_INSTEAD}."


def _check() -> tuple[int, str]:
    with spawn("check") as process:
        try:
            output, _ = process.communicate(timeout=_CHECK_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            return 1, f"no answer in {_CHECK_TIMEOUT_S} s"
        finally:
            process.kill()
    return process.returncode, output.decode("utf-8", "replace")
