"""Gives a cluster a long history, far sooner than running the jobs would."""

from bed import Bed
from usage import Controller


def grow_history(bed: Bed, jobs: int) -> None:
    """Copies the record of one real job of 11 ranks, which printed, until there are so many."""
    bed.sh("beoctl run -np 11 echo hello")
    controller = Controller(bed)
    controller.kill()
    bed.sh(
        f"sqlite3 -bail {controller.database}",
        stdin=f"""
        BEGIN;
        CREATE TEMP TABLE model AS SELECT jobs.*, spec FROM jobs JOIN specs USING (id)
          ORDER BY id DESC LIMIT 1;
        INSERT INTO jobs SELECT value, name, value * 2, 0, ended_ms, log_bytes, record,
          owner, state, submitted_ms, started_ms, ended_uptime_ms
          FROM model, generate_series(model.id + 1, {jobs});
        INSERT INTO specs SELECT value, spec FROM model, generate_series(model.id + 1, {jobs});
        COMMIT;""",
    )
    bed.sh("sync; beoctl up")
