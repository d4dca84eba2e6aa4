# Kafka and Redis are yours to provide. Passwords, tokens and the commands key go in a Secret named
# ladderline, as LADDERLINE_* variables. See docs/how-to/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: ladderline
  labels:
    app.kubernetes.io/name: ladderline
data:
  ladderline.toml: |
    [kafka]
    bootstrap_servers = ["kafka:9092"]
    partitions = 12
    replication_factor = 3

    [redis]
    url = "redis://redis:6379/0"
