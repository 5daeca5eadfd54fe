"""flex.sh, with stand-ins for docker and gcloud that record their arguments."""

import json
import re
import subprocess

import pytest

from tests.support.outside import ROOT

SETTINGS = {name: name for name in ("PROJECT", "REGION", "BUCKET", "REPOSITORY", "WORKER_ACCOUNT")}
STAND_IN = r"""#!/bin/sh
printf '%s\t' "${0##*/}" "$@" >> "$CALLS"
echo >> "$CALLS"
exit "${FAIL:-0}"
"""


@pytest.fixture
def flex(tmp_path):
    """Gives the finished script, and each call's words."""
    for name in ("docker", "gcloud"):
        (tmp_path / name).write_text(STAND_IN)
        (tmp_path / name).chmod(0o755)

    def call(*arguments, **changes):
        (calls := tmp_path / "calls").write_text("")
        env = SETTINGS | {"PATH": f"{tmp_path}:/usr/bin:/bin", "CALLS": str(calls)} | changes
        line = [ROOT / "templates" / "flex" / "flex.sh", *arguments]
        done = subprocess.run(line, env=env, capture_output=True, text=True)
        return done, [words.split("\t")[:-1] for words in calls.read_text().splitlines()]

    return call


def flag(words, name):
    return words[words.index(name) + 1]


def test_build_makes_an_x86_image_and_then_its_template(flex):
    done, (build, push, template) = flex("build", "session", WORKER_ACCOUNT="", TAG="v2")
    image = "REPOSITORY/simhydrate-session:v2"
    assert (done.returncode, build[:2]) == (0, ["docker", "build"])
    assert (flag(build, "--platform"), flag(build, "--tag")) == ("linux/amd64", image)
    assert (push, flag(template, "--image")) == (["docker", "push", image], image)
    assert (ROOT / flag(build, "--file")).exists()
    assert (ROOT / flag(template, "--metadata-file")).exists()


def test_a_failed_build_is_not_pushed(flex):
    done, calls = flex("build", "session", FAIL="1")
    assert (done.returncode, len(calls)) == (1, 1)


def test_a_backfill_is_launched_as_the_schedule_launches_it(flex):
    text = (ROOT / "templates" / "schedules" / "scheduler-request.json").read_text()
    request = json.loads(text)["launchParameter"]
    pairs = [f"{name}={request['parameters'][name]}" for name in ("template", "sessions", "output")]
    _, (words,) = flex("launch", "backfill", *pairs)
    parameters = flag(words, "--parameters").removeprefix("^~~^").split("~~")
    assert words[:4] == ["gcloud", "dataflow", "flex-template", "run"]
    assert request == {
        "jobName": words[4],
        "containerSpecGcsPath": flag(words, "--template-file-gcs-location"),
        "parameters": dict(pair.split("=", 1) for pair in parameters),
        "environment": {
            "tempLocation": flag(words, "--temp-location"),
            "stagingLocation": flag(words, "--staging-location"),
            "serviceAccountEmail": flag(words, "--service-account-email"),
            "maxWorkers": int(flag(words, "--max-workers")),
        },
    }


def test_other_jobs_have_the_time_in_their_names_and_values_keep_their_commas(flex):
    _, (words,) = flex("launch", "hydrate", "input=a,b c", "output=d")
    assert re.fullmatch(r"simhydrate-hydrate-\d{8}-\d{6}", words[4])
    assert flag(words, "--parameters").endswith("hydrate:latest~~input=a,b c~~output=d")


def test_the_name_and_the_number_of_workers_can_be_set(flex):
    _, (words,) = flex("launch", "backfill", JOB_NAME="archive", MAX_WORKERS="3")
    assert (words[4], flag(words, "--max-workers")) == ("archive", "3")


@pytest.mark.parametrize("name", SETTINGS)
def test_nothing_is_launched_without_a_setting(name, flex):
    done, calls = flex("launch", "hydrate", **{name: ""})
    assert (done.returncode, calls, f"{name}: Set it" in done.stderr) == (1, [], True)
