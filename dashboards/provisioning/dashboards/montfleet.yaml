apiVersion: 1
providers:
  - name: montfleet
    orgId: 1
    type: file
    folder: montfleet  # By title alone, as the alert rules name it. With a uid too, Grafana makes a second one.
    disableDeletion: false
    allowUiUpdates: false
    updateIntervalSeconds: 30
    options:
      path: /etc/grafana/dashboards
