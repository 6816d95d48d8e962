"""The program that runs a script, as `python script.py` would."""

import linecache
import sys
import traceback
from types import ModuleType
from typing import Any


def main(payload: dict[str, Any], send: object) -> None:
    source = payload["source"]
    linecache.cache["script.py"] = (len(source), None, source.splitlines(True), "script.py")
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module)["__builtins__"] = sys.modules["builtins"]
    sys.argv[:] = ["script.py"]
    try:
        exec(compile(source, "script.py", "exec"), vars(module))
    except Exception as error:
        ours = error.__traceback__
        traceback.print_exception(type(error), error, ours.tb_next if ours else None)
        sys.exit(1)
