"""Which of a model file's removals the store has taken over, so that one that was undone stays undone."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table("chimein_imported", sa.Column("digest", sa.Text, primary_key=True))
