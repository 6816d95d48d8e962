import os

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test gets an empty home and working folder, and none of the developer's keys."""
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.startswith("REFLEXION_KEY_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("REFLEXION_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"
