apiVersion: 1
providers:
  - name: ladderline
    type: file
    options:
      path: /etc/grafana/dashboards
