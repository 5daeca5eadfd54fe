"""A nightly backfill on Dataflow. The job finds what is stale by itself, so it needs no dates.

The Airflow variable `simhydrate` is JSON: project, region, bucket, repository and account.
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.google.cloud.operators.dataflow import DataflowStartFlexTemplateOperator
from airflow.sdk import DAG


def _setting(name: str) -> str:
    return f"{{{{ var.json.simhydrate.{name} }}}}"


_BUCKET = f"gs://{_setting('bucket')}"

with DAG(
    "simhydrate_backfill",
    schedule="0 2 * * *",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    default_args={"retries": 1, "retry_delay": timedelta(minutes=15)},
) as dag:
    DataflowStartFlexTemplateOperator(
        task_id="backfill",
        project_id=_setting("project"),
        location=_setting("region"),
        wait_until_finished=True,
        # The fixed name keeps this from starting beside another backfill, a retry's own included.
        append_job_name=False,
        body={
            "launchParameter": {
                "jobName": "simhydrate-backfill",
                "containerSpecGcsPath": f"{_BUCKET}/templates/backfill.json",
                "parameters": {
                    "template": f"{_BUCKET}/sessions/debrief.json",
                    "sessions": f"{_BUCKET}/captures/*",
                    "output": f"{_BUCKET}/stores",
                    "sdk_container_image": f"{_setting('repository')}/simhydrate-backfill:latest",
                },
                "environment": {
                    "tempLocation": f"{_BUCKET}/temp",
                    "stagingLocation": f"{_BUCKET}/staging",
                    "serviceAccountEmail": _setting("account"),
                    "maxWorkers": 20,
                },
            }
        },
    )
