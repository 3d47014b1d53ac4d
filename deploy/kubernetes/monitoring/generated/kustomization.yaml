# Made by `make manifests`. Edit alerts/rules or dashboards/json instead.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- rules.yaml
generatorOptions:
  disableNameSuffixHash: true
  labels:
    grafana_dashboard: '1'
configMapGenerator:
- name: panewatch-dashboard-agent
  files:
  - panewatch-agent.json
- name: panewatch-dashboard-efficiency
  files:
  - panewatch-efficiency.json
- name: panewatch-dashboard-fleet
  files:
  - panewatch-fleet.json
- name: panewatch-dashboard-supervisor
  files:
  - panewatch-supervisor.json
- name: panewatch-dashboard-usage
  files:
  - panewatch-usage.json
