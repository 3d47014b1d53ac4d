# Prometheus, Alertmanager and Grafana for an exporter that runs on the host.
# `panewatch up` copies this file into the state folder, beside the configs that it mounts, a .env, and
# linux.yaml or desktop.yaml as compose.override.yaml. `panewatch up --write-compose` does that and no more.
name: panewatch

x-confined: &confined
  # Your own user, because the configs hold secrets that only you can read.
  user: "${STACK_UID:-1000}:${STACK_GID:-1000}"
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  prometheus:
    <<: *confined
    image: prom/prometheus:v3.13.2
    command:
      - --config.file=/config/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=${STACK_RETENTION_DAYS:-365}d
      - --storage.tsdb.retention.size=${STACK_RETENTION_SIZE:-10GB}
      - --rules.alert.for-grace-period=15s
      - --web.listen-address=${STACK_BIND:-127.0.0.1}:${STACK_PROMETHEUS_PORT:-9090}
      - --web.external-url=http://127.0.0.1:${STACK_PROMETHEUS_PORT:-9090}
    volumes:
      - ./prometheus/config:/config:ro,z
      - ./prometheus/data:/prometheus:z

  alertmanager:
    <<: *confined
    image: prom/alertmanager:v0.33.1
    command:
      - --config.file=/config/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.listen-address=${STACK_BIND:-127.0.0.1}:${STACK_ALERTMANAGER_PORT:-9093}
      - --web.external-url=http://127.0.0.1:${STACK_ALERTMANAGER_PORT:-9093}
    volumes:
      - ./alertmanager/config:/config:ro,z
      - ./alertmanager/data:/alertmanager:z

  grafana:
    <<: *confined
    image: grafana/grafana:13.1.3
    environment:
      GF_SERVER_HTTP_ADDR: ${STACK_BIND:-127.0.0.1}
      GF_SERVER_HTTP_PORT: ${STACK_GRAFANA_PORT:-3000}
      GF_PATHS_CONFIG: /config/grafana.ini
      GF_PATHS_PROVISIONING: /config/provisioning
    volumes:
      - ./grafana/config:/config:ro,z
      - ./grafana/data:/var/lib/grafana:z
