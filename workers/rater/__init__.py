"""The rater: the only writer of ladders."""
