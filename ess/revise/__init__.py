"""Find the instruction files that are slipping, have an agent rewrite them, and see whether that helped."""
