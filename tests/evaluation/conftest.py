import pytest

from gpu_bgs.cli import main


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `gpu-bgs` in an empty folder, and return its exit status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
