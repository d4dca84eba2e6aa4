"""The processes: rater, solver, simulator, API, command line and local stack."""
