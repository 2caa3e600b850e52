"""The tables. A change here needs a migration, and a test holds the two together."""

from __future__ import annotations

from datetime import UTC, datetime

import sqlalchemy as sa

FORMAT = "0002"
"""The newest migration."""
FORMAT_TABLE = "revise_format"


class Moment(sa.TypeDecorator[datetime]):
    """A time kept in UTC, because SQLite has no time zones."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = sa.MetaData()

files = sa.Table(
    "revise_files",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("guards", sa.JSON, nullable=False),
    sa.UniqueConstraint("path", name="revise_one_file_a_path"),
)

versions = sa.Table(
    "revise_versions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("file_id", sa.ForeignKey(files.c.id), nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("parent_id", sa.ForeignKey("revise_versions.id")),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("committed_at", Moment),
    sa.UniqueConstraint("file_id", "number", name="revise_one_version_a_number"),
)

activations = sa.Table(
    "revise_activations",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("version_id", sa.ForeignKey(versions.c.id), nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("checkout", sa.Text),
)

runs = sa.Table(
    "revise_runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("troubles", sa.JSON, nullable=False),
    sa.Column("synthetic", sa.Boolean, nullable=False),
    sa.Column("judged", sa.Boolean, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("turn_count", sa.Integer, nullable=False),
    # Last, so that SQLite can read the rest of a row without paging through it.
    sa.Column("transcript", sa.JSON, nullable=False),
)

# A load names a path and not a version, so that runs and files can arrive in either order.
loads = sa.Table(
    "revise_loads",
    metadata,
    sa.Column("run_id", sa.ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("sha256", sa.Text),
    sa.Index("revise_loads_by_path", "path"),
)

# Sessions of the judge and the rewriter, which format 0001 took for runs.
ignored_runs = sa.Table(
    "revise_ignored_runs",
    metadata,
    sa.Column("run_id", sa.ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
)

# What `import` has read, so that it need not open a file again until that changes.
session_files = sa.Table(
    "revise_session_files",
    metadata,
    sa.Column("location", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("is_run", sa.Boolean, nullable=False),
    sa.Column("judged", sa.Boolean, nullable=False),
)

UNFINISHED = sa.text("state IN ('queued', 'running')")

jobs = sa.Table(
    "revise_jobs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("file_id", sa.ForeignKey(files.c.id), nullable=False),
    sa.Column("target_id", sa.ForeignKey(versions.c.id), nullable=False),
    sa.Column("rewrite_id", sa.ForeignKey(versions.c.id)),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("owner", sa.BigInteger, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("queued_at", Moment, nullable=False),
    sa.Column("started_at", Moment),
    sa.Column("finished_at", Moment),
    sa.Column("error", sa.Text),
    sa.Column("diagnosis", sa.Text),
    sa.CheckConstraint("state IN ('queued', 'running', 'succeeded', 'failed')", name="revise_job_state"),
    sa.CheckConstraint("(state = 'succeeded') = (rewrite_id IS NOT NULL)", name="revise_job_rewrite"),
    sa.CheckConstraint("(state = 'failed') = (error IS NOT NULL)", name="revise_job_error"),
    sa.Index(
        "revise_one_job_a_file", "file_id", unique=True, sqlite_where=UNFINISHED, postgresql_where=UNFINISHED
    ),
)

suggestions = sa.Table(
    "revise_suggestions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("job_id", sa.ForeignKey(jobs.c.id), nullable=False),
    sa.Column("text", sa.Text, nullable=False),
)

trials = sa.Table(
    "revise_trials",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("rewrite_id", sa.ForeignKey(versions.c.id), nullable=False),
    # A digest of the command, the tasks and the guards.
    sa.Column("setup", sa.Text, nullable=False),
    sa.UniqueConstraint("rewrite_id", "setup", name="revise_one_trial_a_setup"),
)

pairs = sa.Table(
    "revise_trial_pairs",
    metadata,
    sa.Column("trial_id", sa.ForeignKey(trials.c.id), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("parent_score", sa.Double, nullable=False),
    sa.Column("rewrite_score", sa.Double, nullable=False),
    sa.Column("kinds", sa.JSON, nullable=False),
)
