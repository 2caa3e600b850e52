"""Model → suite."""
