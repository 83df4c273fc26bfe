"""The log of events, and the model that takes the place of its older part."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    log = op.create_table(
        "chimein_log",
        sa.Column("head", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("last_request", sa.BigInteger, nullable=False),
        sa.Column("last_forget", sa.BigInteger, nullable=False),
        sa.Column("origin", sa.Text),
    )
    op.create_table(
        "chimein_events",
        sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("fields", sa.Text, nullable=False),
    )
    model = op.create_table(
        "chimein_model",
        sa.Column("fitted", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("fitted_at", sa.Double, nullable=False),
        sa.Column("settled", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "chimein_model_parts",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.bulk_insert(log, [{"head": 0, "last_request": 0, "last_forget": 0}])
    op.bulk_insert(model, [{"fitted": 0, "fitted_at": 0, "settled": 0}])
    if op.get_bind().dialect.name == "postgresql":
        # ANALYZE would copy samples of members' text into the catalogue, out of reach of forgetting.
        op.execute("ALTER TABLE chimein_events ALTER COLUMN fields SET STATISTICS 0")
