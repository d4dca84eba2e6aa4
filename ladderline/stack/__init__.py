"""A real Kafka, a real Redis and the workers on one machine, without Docker. Needs a POSIX system."""
