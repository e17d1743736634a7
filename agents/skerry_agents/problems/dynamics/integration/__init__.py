"""Integration of a system and its sensitivities, in one kernel for all systems."""
