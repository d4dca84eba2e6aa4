"""Kafka: topics, homes, publishing and reading."""
