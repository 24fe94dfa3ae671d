import re
import shlex
from pathlib import Path

from misspec import results

PAGE = Path(__file__).parents[2] / "docs" / "own_data.md"


def test_the_tutorial_prints_what_it_shows(cli, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        if language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        elif language == "sh":
            arguments = shlex.split(code.replace("\\\n", ""))[1:]
            finished = cli(*arguments, *["--replicates", "64", "--jobs", "1"] * (arguments[0] == "run"))
            assert finished.code == 0, finished.err
            printed = finished.out
        else:
            assert code in printed
    assert all(Path(name).read_bytes().startswith(b"\x89PNG") for name in ("engel.png", "bend.png"))
    assert set(results.load("runs/engel").summary()["n"]) == {235}
