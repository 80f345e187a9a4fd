"""Skills, workflows and fleets."""
