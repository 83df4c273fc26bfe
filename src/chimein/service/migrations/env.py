"""Alembic's entry point. `Store` hands it a connection that already holds the lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="chimein_version")
context.run_migrations()
