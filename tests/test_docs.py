"""The manual's links lead somewhere, and the binary takes its examples. test_snippets.py runs its code."""

import re
import shlex
import subprocess

import pytest
from harness import REPOSITORY
from harness.server import BINARY, Server

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def commands(page):
    """The arguments of each `runtower` line in the page's shell examples, optional parts included."""
    lines = re.findall(r"(?:^|[ (])runtower( [^#&)\n]*)", "".join(blocks(page, "sh")), re.MULTILINE)
    return [shlex.split(re.sub(r"[\[\]]", "", line)) for line in lines if line.strip() != "."]


def run(arguments, folder, **environment):
    environment = {"HOME": str(folder), **environment}
    done = subprocess.run([BINARY, *arguments], cwd=folder, env=environment, capture_output=True, text=True, input="")
    assert done.returncode == 0, f"runtower {shlex.join(arguments)}: {done.stdout}{done.stderr}"
    return done.stdout


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))]
    assert len(links) > 100
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {link}")
    assert broken == []


def test_every_command_and_flag_in_an_example_exists(tmp_path):
    examples = [arguments for page in PAGES for arguments in commands(page)]
    assert len(examples) > 30
    for arguments in examples:
        # Arguments are read in order, so an unknown one fails before the help is printed.
        run([*arguments, "--help"], tmp_path)


@pytest.mark.parametrize("page", ["access", "redaction", "settings", "usage"])
def test_a_server_starts_with_the_settings_example(page, server, tmp_path):
    [example] = blocks(REPOSITORY / f"docs/{page}.md", "toml")
    settings = tmp_path / "runtower.toml"
    settings.write_text(example.replace("https://id.example.net", server.url))
    with Server(tmp_path / "configured", "--config", settings) as configured:
        assert configured.runs() == []


def test_the_policy_example_passes_its_check(tmp_path):
    [example] = blocks(REPOSITORY / "docs/policy.md", "toml")
    (tmp_path / "policy.toml").write_text(example)
    assert f"{example.count('[[rule]]')} rules" in run(["policy", "check", "policy.toml"], tmp_path)


def test_a_crate_imports_only_crates_above_it_on_the_map():
    order = re.findall(r"^\| `crates/(\w+)`", (REPOSITORY / "docs/architecture.md").read_text(), re.MULTILINE)
    assert sorted(order) == sorted(folder.name for folder in (REPOSITORY / "crates").iterdir())
    for place, crate in enumerate(order):
        used = re.findall(r"^runtower-(\w+)", (REPOSITORY / "crates" / crate / "Cargo.toml").read_text(), re.MULTILINE)
        assert set(used) <= set(order[:place]), crate
