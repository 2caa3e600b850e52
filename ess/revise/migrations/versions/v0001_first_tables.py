"""Files, versions, runs and jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_files()
    _create_runs()
    _create_jobs()


def _create_files() -> None:
    op.create_table(
        "revise_files",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("guards", sa.JSON, nullable=False),
        sa.UniqueConstraint("path", name="revise_one_file_a_path"),
    )
    op.create_table(
        "revise_versions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("file_id", sa.Integer, sa.ForeignKey("revise_files.id"), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("parent_id", sa.Integer, sa.ForeignKey("revise_versions.id")),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("file_id", "number", name="revise_one_version_a_number"),
    )
    op.create_table(
        "revise_activations",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("version_id", sa.Integer, sa.ForeignKey("revise_versions.id"), nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
    )


def _create_runs() -> None:
    op.create_table(
        "revise_runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("troubles", sa.JSON, nullable=False),
        sa.Column("synthetic", sa.Boolean, nullable=False),
        sa.Column("judged", sa.Boolean, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("turn_count", sa.Integer, nullable=False),
        sa.Column("transcript", sa.JSON, nullable=False),
    )
    op.create_table(
        "revise_loads",
        sa.Column("run_id", sa.Text, sa.ForeignKey("revise_runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("sha256", sa.Text),
    )
    op.create_index("revise_loads_by_path", "revise_loads", ["path"])


def _create_jobs() -> None:
    op.create_table(
        "revise_jobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("file_id", sa.Integer, sa.ForeignKey("revise_files.id"), nullable=False),
        sa.Column("target_id", sa.Integer, sa.ForeignKey("revise_versions.id"), nullable=False),
        sa.Column("rewrite_id", sa.Integer, sa.ForeignKey("revise_versions.id")),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("owner", sa.BigInteger, nullable=False),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("queued_at", sa.DateTime, nullable=False),
        sa.Column("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("error", sa.Text),
        sa.Column("diagnosis", sa.Text),
        sa.CheckConstraint("state IN ('queued', 'running', 'succeeded', 'failed')", name="revise_job_state"),
        sa.CheckConstraint("(state = 'succeeded') = (rewrite_id IS NOT NULL)", name="revise_job_rewrite"),
        sa.CheckConstraint("(state = 'failed') = (error IS NOT NULL)", name="revise_job_error"),
    )
    unfinished = sa.text("state IN ('queued', 'running')")
    op.create_index(
        "revise_one_job_a_file",
        "revise_jobs",
        ["file_id"],
        unique=True,
        sqlite_where=unfinished,
        postgresql_where=unfinished,
    )
    op.create_table(
        "revise_suggestions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("job_id", sa.Integer, sa.ForeignKey("revise_jobs.id"), nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
