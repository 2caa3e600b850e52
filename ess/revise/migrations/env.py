"""Alembic runs this file, inside the transaction that `ess.revise.database` has opened."""

from alembic import context

from ess.revise.schema import FORMAT_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=FORMAT_TABLE)
context.run_migrations()
