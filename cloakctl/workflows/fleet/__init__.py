"""`wf map` across machines, on Celery with Redis. It needs the `fleet` extra."""
