#!/usr/bin/env bash
# flex.sh build COMMAND                 builds and pushes the image, and writes the template
# flex.sh launch COMMAND NAME=VALUE...  starts a job. The names are those in COMMAND/metadata.json.
# Both need PROJECT, REGION, BUCKET and REPOSITORY, and take TAG.
# launch also needs WORKER_ACCOUNT, and takes JOB_NAME and MAX_WORKERS.
set -euo pipefail
cd "$(dirname "$0")/../.."

action=${1:-} command=${2:-}
if [[ ! $action =~ ^(build|launch)$ || ! -f templates/flex/$command/metadata.json ]]; then
    echo "Usage: flex.sh build|launch hydrate|entities|session|backfill [NAME=VALUE...]" >&2
    exit 2
fi
shift 2
: "${PROJECT:?Set it to the Google Cloud project}" "${REGION:?Set it to the Dataflow region}"
: "${BUCKET:?Set it to the name of a bucket for templates and staging}"
: "${REPOSITORY:?Set it to the Docker repository for the images}"
image=$REPOSITORY/simhydrate-$command:${TAG:-latest}
template=gs://$BUCKET/templates/$command.json

if [[ $action == build ]]; then
    # The image must suit Dataflow's x86 machines, whichever kind builds it.
    docker build --platform linux/amd64 --file templates/flex/Dockerfile \
        --build-arg "COMMAND=$command" --tag "$image" .
    docker push "$image"
    exec gcloud dataflow flex-template build "$template" --project "$PROJECT" --image "$image" \
        --sdk-language PYTHON --metadata-file "templates/flex/$command/metadata.json"
fi

# Without one, Dataflow would run the job as the project's Compute Engine account.
: "${WORKER_ACCOUNT:?Set it to the email address of the service account for the workers}"
# Dataflow runs one job of a name at a time. A backfill has the name that the schedules use, so
# that two never compete for the same stores.
name=simhydrate-$command
[[ $command == backfill ]] || name+=-$(date -u +%Y%m%d-%H%M%S)

# Our lists have commas, so gcloud is told to split at another mark.
parameters="^~~^sdk_container_image=$image"
for pair in "$@"; do parameters+="~~$pair"; done
exec gcloud dataflow flex-template run "${JOB_NAME:-$name}" \
    --project "$PROJECT" --region "$REGION" --template-file-gcs-location "$template" \
    --temp-location "gs://$BUCKET/temp" --staging-location "gs://$BUCKET/staging" \
    --service-account-email "$WORKER_ACCOUNT" --max-workers "${MAX_WORKERS:-20}" \
    --parameters "$parameters"
