import json
import subprocess
import sys

import pytest

from skerry import client
from skerry.cli.main import SECTIONS, run
from skerry.embedded import EmbeddedCluster

KEPLER = ["formula", "examples/planets.csv", "--target", "period_years", "--generations", "3", "--seed", "1"]


@pytest.fixture
def skerry(capsys):
    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def cluster(monkeypatch):
    """A cluster that outlives each command, as one behind a broker does."""
    agents = EmbeddedCluster(workers=1)
    monkeypatch.setattr(client, "connect", lambda url: agents.bus)
    monkeypatch.setenv("SKERRY_URL", "amqp://in-this-process")
    yield
    agents.close()


def modules_loaded_by(code):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    return set(listing.split())


def test_help_lists_every_command_and_loads_nothing_heavy(skerry):
    status, out, _ = skerry("--help")
    assert status == 0
    assert all(f"  {home.partition('.')[2]} " in out for homes in SECTIONS.values() for home in homes)
    assert not modules_loaded_by("from skerry.cli.main import run; run([])") & {"numpy", "pydantic", "rich"}


def test_only_a_worker_loads_numba():
    code = (
        "import skerry_agents.user, skerry_agents.cluster.agent, skerry_agents.migration.agent;"
        "from skerry_shared.protocol.kinds import *;"
        "[(job_class(kind), findings_class(kind)) for kind in KINDS]"
    )
    assert not modules_loaded_by(code) & {"numba", "scipy", "sklearn", "sympy", "pika"}


def test_json_is_one_object_with_the_fixed_keys_and_nothing_else(skerry):
    status, out, err = skerry(*KEPLER, "--json")
    result = json.loads(out)
    assert (status, err, result["format"], result["kind"]) == (0, "", 2, "formula")
    assert {"id", "status", "seconds", "evaluations", "workers", "formula", "error", "size", "front"} <= set(
        result
    )


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["formla"], "did you mean 'formula'"),
        ([*KEPLER, "--secnds", "1"], "--seconds"),
        ([*KEPLER, "--seconds", "-1"], "--seconds must be more than 0"),
        ([*KEPLER, "--max-size", "99999"], "--max-size must be at most 10,000"),
        ([*KEPLER, "--optimizer", "newton"], "--optimizer"),
        ([*KEPLER, "--start", "1" * 60_000], "--start is too long; give at most 50,000 characters"),
        ([*KEPLER, "--islands", "authority=maybe"], "--islands authority must be true or false"),
        (["generate", "--rule", "f=ff", "--depth", "99"], "--depth must be at most 64"),
        (["forecast", "examples/turnover.csv", "--column", "month", "--horizon", "1"], "is the time"),
        ([*KEPLER, "--seconds", "nan"], "--seconds"),
        ([*KEPLER, "--seed", "-1"], "--seed"),
        ([*KEPLER, "--workers", "0"], "workers must be"),
        ([*KEPLER, "--detach"], "--url"),
        ([*KEPLER, "--islands", "autority=no"], "did you mean 'authority'"),
        ([*KEPLER, "--islands", "bank_size=0"], "bank_size"),
        ([*KEPLER, "--start", "2*(distance_au"], "formula"),
        (["formula", "nowhere.csv", "--target", "y"], "nowhere.csv"),
        (["formula", "examples/planets.csv", "--target", "period_yeers"], "did you mean 'period_years'"),
        (["formula", "examples/planets.csv", "--target", "planet"], "no numbers"),
        (["formula", "examples/planets.csv"], "--target"),
        (["resume", "nowhere.json"], "nowhere.json"),
    ],
)
def test_bad_input_ends_in_one_line_that_names_it(skerry, arguments, named):
    status, out, err = skerry(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert named in err


def test_settings_of_cooperation_reach_the_job(skerry):
    _, out, _ = skerry(*KEPLER, "--json", "--migration", "ring", "--islands", "authority=no,bank-size=9")
    cooperation = json.loads(out)["job"]["cooperation"]
    assert (cooperation["migration"], cooperation["authority"], cooperation["bank_size"]) == (
        "ring",
        False,
        9,
    )


def test_a_detached_job_is_followed_resumed_and_deleted(skerry, cluster, tmp_path):
    job = skerry(*KEPLER, "--detach")[1].strip()
    watched = json.loads(skerry("watch", job, "--json")[1])
    assert json.loads(skerry("result", job, "--json", "--out", tmp_path)[1]) == watched
    assert json.loads((tmp_path / "result.json").read_text()) == watched
    status = json.loads(skerry("status", job, "--json")[1])
    assert all(status[key] == watched[key] for key in ("id", "status", "workers", "evaluations"))
    assert job in skerry("jobs")[1]
    assert [worker["threads"] for worker in json.loads(skerry("workers", "--json")[1])] == [1]
    for earlier in ([job], [tmp_path, "examples/planets.csv"]):
        resumed = json.loads(skerry("resume", *earlier, "--generations", "1", "--json")[1])
        assert resumed["error"] <= watched["error"] * (1 + 1e-9)
    assert skerry("delete", job)[0] == 0
    assert skerry("status", job)[0] == 2


def test_cancel_holds_at_once(skerry, cluster):
    job = skerry(*KEPLER[:4], "--tolerance", "0", "--seconds", "600", "--detach")[1].strip()
    assert json.loads(skerry("cancel", job, "--json")[1])["status"] == "cancelled"
    assert json.loads(skerry("result", job, "--json")[1])["status"] == "cancelled"


def test_predictions_with_no_data_say_which_rows_they_are_for(skerry, tmp_path):
    (tmp_path / "result.json").write_text(skerry(*KEPLER, "--json")[1])
    columns = json.loads(skerry("predict", tmp_path, "--json")[1])
    assert columns["prediction"] == pytest.approx([au**1.5 for au in columns["distance_au"]], rel=0.02)
