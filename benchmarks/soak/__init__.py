"""A long hard run: many callers at work while their processes are killed and stopped at random."""
