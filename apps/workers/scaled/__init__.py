"""Scaled mode: PostgreSQL, Redis and Celery workers. Embedded mode imports none of this."""
