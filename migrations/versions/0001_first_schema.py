"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alerts")),
    )
    op.create_table(
        "batches",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("received_at", sa.BigInteger(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("accepted", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("duplicates", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("voided_at", sa.BigInteger(), nullable=True),
        sa.Column("voided_by", sa.Text(), nullable=True),
        sa.Column("void_below", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("experiment_id", sa.Integer(), nullable=True),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.Column("busy_until", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_batches")),
    )
    op.create_index(
        "ix_batches_busy",
        "batches",
        ["busy_until"],
        unique=False,
        sqlite_where=sa.text("busy_until IS NOT NULL"),
        postgresql_where=sa.text("busy_until IS NOT NULL"),
    )
    op.create_index(
        "ix_batches_of_imports",
        "batches",
        ["experiment_id"],
        unique=False,
        sqlite_where=sa.text("experiment_id IS NOT NULL"),
        postgresql_where=sa.text("experiment_id IS NOT NULL"),
    )
    op.create_table(
        "beta_states",
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("metric", KEY, nullable=False),
        sa.Column("variant", KEY, nullable=False),
        sa.Column("successes", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("failures", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("junk", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("prior_alpha", sa.Double(), server_default=sa.text("1"), nullable=False),
        sa.Column("prior_beta", sa.Double(), server_default=sa.text("1"), nullable=False),
        sa.Column(
            "alpha",
            sa.Double(),
            sa.Computed("prior_alpha + successes", persisted=True),
            nullable=True,
        ),
        sa.Column(
            "beta", sa.Double(), sa.Computed("prior_beta + failures", persisted=True), nullable=True
        ),
        sa.PrimaryKeyConstraint("experiment_id", "metric", "variant", name=op.f("pk_beta_states")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "destinations",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("reports", sa.Boolean(), nullable=False),
        sa.Column("alerts", sa.Boolean(), nullable=False),
        sa.Column("flags", sa.Boolean(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_destinations")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "event_ids",
        sa.Column("id", KEY, nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_event_ids")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        sa.Column("batch_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("experiment_id", sa.Integer(), nullable=True),
        sa.Column("variant", KEY, nullable=True),
        sa.Column("metric", KEY, nullable=True),
        sa.Column("unit", KEY, nullable=True),
        sa.Column("alias", KEY, nullable=True),
        sa.Column("successes", sa.BigInteger(), nullable=True),
        sa.Column("failures", sa.BigInteger(), nullable=True),
        sa.Column("junk", sa.Boolean(), nullable=False),
        sa.Column("client_id", KEY, nullable=True),
        sa.Column("details", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("batch_id", "position", name=op.f("pk_events")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_events_experiment",
        "events",
        ["experiment_id"],
        unique=False,
        sqlite_where=sa.text("experiment_id IS NOT NULL"),
        postgresql_where=sa.text("experiment_id IS NOT NULL"),
    )
    op.create_index(
        "ix_events_totals",
        "events",
        ["experiment_id", "metric", "variant", "time"],
        unique=False,
        sqlite_where=sa.text("type = 'totals'"),
        postgresql_where=sa.text("type = 'totals'"),
    )
    op.create_table(
        "experiments",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("key", KEY, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("ends_at", sa.BigInteger(), nullable=True),
        sa.Column("archived", sa.Boolean(), nullable=False),
        sa.Column("searchable", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_experiments")),
        sa.UniqueConstraint("key", name=op.f("uq_experiments_key")),
        sa.UniqueConstraint("revision", name=op.f("uq_experiments_revision")),
    )
    op.create_table(
        "keys",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("digest", KEY, nullable=False),
        sa.Column("hint", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("origins", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_keys")),
        sa.UniqueConstraint("digest", name=op.f("uq_keys_digest")),
    )
    op.create_table(
        "leases",
        sa.Column("job", KEY, nullable=False),
        sa.Column("holder", sa.Text(), nullable=True),
        sa.Column("started_at", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("held_until", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("job", name=op.f("pk_leases")),
    )
    op.create_table(
        "links",
        sa.Column("digest", KEY, nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("email", KEY, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("issuer", KEY, nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_links")),
    )
    op.create_table(
        "messages",
        sa.Column("batch_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("metric", KEY, nullable=False),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.Column("judgement", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("batch_id", "position", name=op.f("pk_messages")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_messages_review", "messages", ["metric", "held", "batch_id", "position"], unique=False
    )
    op.create_table(
        "password_tries",
        sa.Column("bucket", KEY, nullable=False),
        sa.Column("tries", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("until", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("bucket", name=op.f("pk_password_tries")),
    )
    op.create_table(
        "people",
        sa.Column("email", KEY, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("email", name=op.f("pk_people")),
    )
    op.create_table(
        "progress",
        sa.Column("experiment_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("version", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("latest_time", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("recount", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("replacing", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("counts_events", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("totals_events", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("unit_events", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("conflicted", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("reassigned", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("junk", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("before_exposure", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("outside_period", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.CheckConstraint(
            "counts_events + totals_events < 1 OR unit_events < 1 OR replacing > 0",
            name=op.f("ck_progress_not_both"),
        ),
        sa.CheckConstraint(
            "counts_events < 1 OR totals_events < 1 OR replacing > 0",
            name=op.f("ck_progress_one_kind"),
        ),
        sa.PrimaryKeyConstraint("experiment_id", name=op.f("pk_progress")),
    )
    op.create_table(
        "refusals",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=True),
        sa.Column("field", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_refusals")),
    )
    op.create_table(
        "rulings",
        sa.Column("batch_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("junk", sa.Boolean(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("batch_id", "position", name=op.f("pk_rulings")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "schedules",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=True),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_schedules")),
    )
    op.create_table(
        "signing_secrets",
        sa.Column("purpose", KEY, nullable=False),
        sa.Column("secret", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("purpose", name=op.f("pk_signing_secrets")),
    )
    op.create_table(
        "skews",
        sa.Column("batch_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("skew", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("batch_id", name=op.f("pk_skews")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "spam_examples",
        sa.Column("metric", KEY, nullable=False),
        sa.Column("key", KEY, nullable=False),
        sa.Column("spam", sa.Boolean(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("metric", "key", name=op.f("pk_spam_examples")),
    )
    op.create_table(
        "spam_filters",
        sa.Column("metric", KEY, nullable=False),
        sa.Column("smoothing", sa.Double(), nullable=False),
        sa.Column("cutoff", sa.Double(), nullable=False),
        sa.Column("ham_examples", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("spam_examples", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("ham_words", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("spam_words", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("vocabulary", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("metric", name=op.f("pk_spam_filters")),
    )
    op.create_table(
        "spam_words",
        sa.Column("metric", KEY, nullable=False),
        sa.Column("word", KEY, nullable=False),
        sa.Column("ham", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("spam", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("metric", "word", name=op.f("pk_spam_words")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "timed_counts",
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("metric", KEY, nullable=False),
        sa.Column("span", sa.Integer(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("variant", KEY, nullable=False),
        sa.Column("successes", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("failures", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint(
            "experiment_id", "metric", "span", "start", "variant", name=op.f("pk_timed_counts")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "unit_facts",
        sa.Column("unit", KEY, nullable=False),
        sa.Column("repeat", sa.Boolean(), nullable=False),
        sa.Column("batch_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("kind", sa.SmallInteger(), nullable=False),
        sa.Column("experiment_id", sa.Integer(), nullable=True),
        sa.Column("name", KEY, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint(
            "unit", "repeat", "batch_id", "position", name=op.f("pk_unit_facts")
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "uploads",
        sa.Column("id", KEY, nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("busy_until", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_uploads")),
    )
    op.create_table(
        "alert_states",
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("looked_at", sa.BigInteger(), nullable=False),
        sa.Column("hold", sa.Double(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=True),
        sa.Column("claims", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_alert_states_experiment_id")
        ),
        sa.PrimaryKeyConstraint("experiment_id", name=op.f("pk_alert_states")),
    )
    op.create_table(
        "changes",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("fields", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_changes_experiment_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_changes")),
    )
    op.create_index(op.f("ix_changes_experiment_id"), "changes", ["experiment_id"], unique=False)
    op.create_table(
        "looks",
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("changed", sa.Boolean(), nullable=False),
        sa.Column("point", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_looks_experiment_id")
        ),
        sa.PrimaryKeyConstraint("experiment_id", "number", name=op.f("pk_looks")),
    )
    op.create_table(
        "looks_at_stop",
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_looks_at_stop_experiment_id")
        ),
        sa.PrimaryKeyConstraint("experiment_id", name=op.f("pk_looks_at_stop")),
    )
    op.create_table(
        "outbox",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("id", KEY, nullable=False),
        sa.Column("destination_id", SERIAL, nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("topic", KEY, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempts", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("next_attempt_at", sa.BigInteger(), nullable=True),
        sa.Column("finished_at", sa.BigInteger(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("reached", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["destination_id"],
            ["destinations.id"],
            name=op.f("fk_outbox_destination_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_outbox")),
        sa.UniqueConstraint("id", name=op.f("uq_outbox_id")),
    )
    op.create_index(op.f("ix_outbox_finished_at"), "outbox", ["finished_at"], unique=False)
    op.create_index(op.f("ix_outbox_next_attempt_at"), "outbox", ["next_attempt_at"], unique=False)
    op.create_index(
        op.f("ix_outbox_topic_destination_id"), "outbox", ["topic", "destination_id"], unique=False
    )
    op.create_table(
        "reports",
        sa.Column("id", KEY, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("schedule_id", SERIAL, nullable=True),
        sa.Column("covers_all", sa.Boolean(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("json", sa.Text(), nullable=False),
        sa.Column("markdown", sa.Text(), nullable=False),
        sa.Column("html", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["schedule_id"], ["schedules.id"], name=op.f("fk_reports_schedule_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reports")),
    )
    op.create_index(op.f("ix_reports_created_at"), "reports", ["created_at"], unique=False)
    op.create_index(
        op.f("ix_reports_schedule_id_created_at"),
        "reports",
        ["schedule_id", "created_at"],
        unique=False,
    )
    op.create_table(
        "results",
        sa.Column("experiment_id", sa.Integer(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("computed_at", sa.BigInteger(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=True),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("leader", sa.Text(), nullable=True),
        sa.Column("verdict_since", sa.BigInteger(), nullable=False),
        sa.Column("peeks", sa.Text(), nullable=False),
        sa.Column("point", sa.Text(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_results_experiment_id")
        ),
        sa.PrimaryKeyConstraint("experiment_id", name=op.f("pk_results")),
    )
    op.create_index(op.f("ix_results_verdict"), "results", ["verdict"], unique=False)
    op.create_table(
        "sessions",
        sa.Column("digest", KEY, nullable=False),
        sa.Column("email", KEY, nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["email"], ["people.email"], name=op.f("fk_sessions_email"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sessions")),
    )
    op.create_index(op.f("ix_sessions_email"), "sessions", ["email"], unique=False)
    op.create_table(
        "upload_pieces",
        sa.Column("upload_id", KEY, nullable=False),
        sa.Column("file", sa.Integer(), nullable=False),
        sa.Column("piece", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["upload_id"],
            ["uploads.id"],
            name=op.f("fk_upload_pieces_upload_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("upload_id", "file", "piece", name=op.f("pk_upload_pieces")),
    )
