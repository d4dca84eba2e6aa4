"""What lets people watch the processes: logs, probes, the list of workers, and surveys of the ladders."""
