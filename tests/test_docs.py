"""The manual's examples run."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_examples_run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"), key=lambda page: page.stem != "interface")]
    examples = [
        (page, code) for page in pages for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.S)
    ]
    names = {"__name__": __name__}
    for page, code in examples:
        exec(compile(code, page.name, "exec"), names)
    assert len(examples) >= 10
