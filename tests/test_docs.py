import re
import shlex

import pytest

from reflexion_core.cli.parser import build_parser
from tests.model_server import prompt_of
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
        )
    ]


def reply(request):
    if "stock[input]" not in (prompt := prompt_of(request)):
        return "Answer: 56"
    return "Action: Finish[412]" if "412" in prompt else "Action: stock[bolts]"


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, server, store, config, capsys):
    server.respond = reply
    store.settings.save_defaults(config)

    exec(code.replace('model="local"', f'model="{config.model}", api_base="{server.url}"'), {})

    assert re.search(r"\bsolved\b", capsys.readouterr().out)


@pytest.mark.parametrize(
    "script", [b for b in blocks("sh") if "\nreflexion " in f"\n{b.values[0]}"]
)
def test_command_examples_parse(script):
    for line in script.replace("\\\n", " ").splitlines():
        if line.startswith("reflexion "):
            assert build_parser().parse_args(shlex.split(line, comments=True)[1:]).command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))

    assert [target for target in targets if not (page.parent / target).exists()] == []
