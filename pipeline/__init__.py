"""The parts that workers wire together."""
