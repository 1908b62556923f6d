"""The commands of docs/tutorial.md print what the page says."""

import os
import re
import subprocess

from harness.cli import isolated_environment
from harness.documented import read_page
from harness.server import serve


def test_the_tutorial(binary, tmp_path):
    page = read_page("tutorial.md").split("## Make the tables")[1]
    blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.S)
    assert len(blocks) > 10
    with serve(binary, tmp_path) as server:
        home = server.tarn.home
        (home / "tarn").symlink_to(binary)
        variables = {"PATH": f"{home}:{os.environ['PATH']}", "TARN_SERVER": server.tarn.server_url}
        output = ""
        for language, text in blocks:
            if language == "text":
                lines = [re.escape(" ".join(line.split())) for line in text.splitlines()]
                assert re.search(r"(?<!\w)" + r"(?!\w).*(?<!\w)".join(lines), output), output
                continue
            done = subprocess.run(
                ["bash", "-e", "-c", text],
                cwd=home,
                env=isolated_environment(home) | variables,
                capture_output=True,
                text=True,
            )
            output = " ".join((done.stdout + done.stderr).split())
            assert done.returncode == (3 if "# exits with 3" in text else 0), output
            assert "Warning" not in output
