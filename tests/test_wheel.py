import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support import ROOT, skip_outside_ci


def test_the_wheel_runs_the_examples_and_the_app_outside_the_checkout(server):
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", "dist", ROOT]
    if subprocess.run(build, check=False).returncode:
        skip_outside_ci("The wheel could not be built, which needs the network.")
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        wheel.extractall("site")
    installed = Path("site/reflexion_core/_app").resolve()

    def python(*words):
        environment = {**os.environ, "PYTHONPATH": str(Path("site").resolve())}
        command = [sys.executable, *map(str, words)]
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout

    server.says("lesson", "def sum_even(ns): return sum(n for n in ns if n % 2 == 0)")
    examples = installed / "data/tasks/examples.jsonl"
    result = python("-m", "reflexion_core", "run", examples, "--limit", 1, *server.flags, "--json")
    assert json.loads(result)["runs"][0]["status"] == "solved"

    drawn = python(
        "-c",
        f"import sys; sys.path.insert(0, {str(installed)!r})\n"
        "import app; from reflexion_core.paths import app_root\n"
        "from streamlit.testing.v1 import AppTest\n"
        "at = AppTest.from_string('import app; app.main()', default_timeout=60).run()\n"
        "print(app_root(), app.PAGES, len(at.exception), *(b.label for b in at.button), sep='\\n')",
    )
    root, pages, faults, *buttons = drawn.decode().splitlines()
    assert (Path(root), Path(pages).parent, faults) == (installed, installed, "0")
    assert "Step through" in buttons
    assert (installed / ".streamlit/config.toml").is_file()
