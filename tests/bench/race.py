"""Times commands against each other. It runs on the testbed's head, so that entering is not timed.

Reads {"commands": {NAME: ARGV}, "runs": N, "warm_up": N} and prints, for each name, its runs as
[seconds, output].
"""

import json
import os
import random
import signal
import sys
import tempfile
import time

TIME_LIMIT_S = 300
# What one command leaves to tidy up must not be charged to the next.
REST_S = 0.15


def run_once(argv: list[str]) -> tuple[float, str]:
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        streams = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, out.fileno(), 1),
            (os.POSIX_SPAWN_DUP2, err.fileno(), 2),
        ]
        signal.alarm(TIME_LIMIT_S)
        start = time.perf_counter()
        pid = os.posix_spawnp(
            argv[0], argv, os.environ, file_actions=streams, setsigdef=[signal.SIGPIPE]
        )
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{argv} ended with {status}: {os.pread(err.fileno(), 2000, 0).decode()}")
        return seconds, os.pread(out.fileno(), 4096, 0).decode(errors="replace")


def main() -> None:
    plan = json.load(sys.stdin)
    names = list(plan["commands"])
    runs: dict[str, list[tuple[float, str]]] = {name: [] for name in names}
    order = random.Random(1)
    for turn in range(-plan["warm_up"], plan["runs"]):
        # A machine's speed drifts, so all take turns, and none always follows the same other.
        for name in order.sample(names, len(names)):
            time.sleep(REST_S)
            result = run_once(plan["commands"][name])
            if turn >= 0:
                runs[name].append(result)
    json.dump(runs, sys.stdout)


if __name__ == "__main__":
    main()
