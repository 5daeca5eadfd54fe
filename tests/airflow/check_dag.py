"""`make test-airflow` runs this in Airflow's own environment. Nothing is launched."""

import json
import runpy
from pathlib import Path
from unittest import mock

from google.cloud.dataflow_v1beta3 import LaunchFlexTemplateRequest

import tests.conftest  # noqa: F401 (refuses the network)

SCHEDULES = Path(__file__).parents[2] / "templates" / "schedules"
SETTINGS = {"project": "p", "region": "r", "bucket": "BUCKET", "repository": "REPOSITORY"}


def test_the_dag_sends_the_schedulers_request():
    dag = runpy.run_path(str(SCHEDULES / "backfill_dag.py"))["dag"]
    dag.validate()
    (task,) = dag.tasks
    settings = SETTINGS | {"account": "WORKER_ACCOUNT"}
    task.render_template_fields({"var": {"json": {"simhydrate": settings}}})
    request = (SCHEDULES / "scheduler-request.json").read_text()
    task.hook = mock.Mock()  # The operator may change the request as it sends it.
    task.execute(mock.MagicMock())
    sent = task.hook.start_flex_template.call_args.kwargs
    assert (sent["body"], sent["project_id"], sent["location"]) == (json.loads(request), "p", "r")
    assert LaunchFlexTemplateRequest.from_json(request).launch_parameter.environment.max_workers
    assert dag.max_active_runs == 1
