"""Neither the tests nor the benchmarks reach the home or the servers of whoever runs them."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_setting_of_the_user_is_in_force():
    from prefect.settings import Settings, get_current_settings

    for settings in (get_current_settings(), Settings()):  # as imported, and as a new process would find them
        assert not settings.api.url and not settings.api.key
        assert "operator" not in settings.server.database.connection_url.get_secret_value()
    assert not [name for name in os.environ if name.startswith(("SYNTHGATE_", "DASK_"))]
    assert not Path(os.environ["XDG_STATE_HOME"]).is_relative_to(Path.home() / ".local")


def test_nor_is_one_when_an_operator_runs_the_tests(tmp_path):
    user, server = tmp_path / "operator", "http://127.0.0.1:1/api"
    (user / ".prefect").mkdir(parents=True)
    (user / ".prefect" / "profiles.toml").write_text(f'active = "a"\n[profiles.a]\nPREFECT_API_URL = "{server}"\n')
    (user / ".env").write_text(f"PREFECT_API_KEY=key\nPREFECT_API_DATABASE_CONNECTION_URL=sqlite:///{user}/db\n")
    before = set(user.rglob("*"))
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | {
        "HOME": str(user),
        "XDG_STATE_HOME": str(user / ".local" / "state"),
        "SYNTHGATE_HOME": str(user / "home"),
        "DASK_SCHEDULER_ADDRESS": "tcp://127.0.0.1:1",
        "prefect_api_url": server,
    }
    test = f"{__file__}::{test_no_setting_of_the_user_is_in_force.__name__}"
    line = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    assert subprocess.run(line, cwd=user, env=env).returncode == 0
    assert set(user.rglob("*")) == before


def test_a_benchmark_that_starts_a_program_or_reaches_prefect_or_a_home_is_isolated_first():
    for file in (ROOT / "benchmarks").glob("*.py"):
        text = file.read_text()
        if re.search(r"import subprocess|from synthgate\.(tasks|flows|cli|storage\.vault)", text):
            assert re.search(r"\n *import isolation", text.partition("\nfrom synthgate")[0]), file.name
