"""The rating model: pure maths on arrays."""
