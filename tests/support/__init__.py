"""What the tests share: real servers, deployments on them, and outside programs."""
