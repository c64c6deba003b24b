#!/bin/sh
# Starts the cluster of docker-compose.yml, with secrets in .env that are made on the first run.
# Arguments go to `docker compose up`, as in: scripts/compose-up.sh --scale worker=4
set -eu
cd "$(dirname "$0")/.."
if ! docker compose version > /dev/null 2>&1; then
  echo 'This needs Docker with its compose plugin. Without containers, "trawl cluster" runs a cluster.' >&2
  exit 1
fi
scripts/make-secrets.sh .env MINIO_PASSWORD MONGODB_PASSWORD
# The samples are written apart, since --wait takes a container that exits for one that failed.
docker compose up --detach --build --wait "$@" coordinator-1 coordinator-2 worker minio mongodb
docker compose run --rm --build --no-TTY sample-data
cat <<'END'

The cluster is ready. "docker compose down" stops it.

  Dashboard  http://127.0.0.1:8080/ (it asks for the TRAWL_TOKEN in .env)
  Try        docker compose exec coordinator-1 trawl scan paimon:s3://samples/shop.db/orders --limit 5 --coordinator 127.0.0.1:7070
END
