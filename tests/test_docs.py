"""The manual's examples run, and its account of the layers is true."""

import ast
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
    assert len(examples) >= 9


def test_imports_run_one_way():
    table = (ROOT / "docs/architecture.md").read_text().split("\n## ")[0]
    rows = [line.split("|")[2] for line in table.splitlines() if line.startswith("| ")]
    layers = {
        name.strip("/"): depth for depth, row in enumerate(rows) for name in re.findall(r"`(.+?)`", row)
    }
    for file in (ROOT / "jaxsel").rglob("[!_]*.py"):
        depth = layers[file.relative_to(ROOT / "jaxsel").parts[0].removesuffix(".py")]
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("jaxsel"):
                for name in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert layers[name] <= depth, f"{file.name} imports {name}"
