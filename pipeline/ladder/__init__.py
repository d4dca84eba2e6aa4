"""One ladder in memory, as a function of the records applied to it."""
