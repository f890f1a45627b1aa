"""Plan seeded pick-and-place jobs. The target: at least 28 of 30 are planned, with a median under 20 s.

    python benchmarks/jobs.py [--jobs 30] [--first 0]

Each takes an object from a rack, a shelf or a table, through a door and round what stands in two rooms, to another.
The teams are pairs of arms on holonomic or differential bases, and one robot with two arms; job_sites.py builds the
jobs. A job's time is the CPU time of all of `coop.plan`, its simulation included.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from job_sites import job

import coop

LEAST_SHARE = 28 / 30
MOST_MEDIAN = 20.0  # s


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", type=int, default=30)
    parser.add_argument("--first", type=int, default=0)
    options = parser.parse_args()
    coop.plan("table_to_table")  # compiles

    times = []
    planned = 0
    for seed in range(options.first, options.first + options.jobs):
        with tempfile.TemporaryDirectory() as folder:
            name, scenario = job(seed, Path(folder))
            began = time.process_time()
            plan = coop.plan(scenario)
            times.append(time.process_time() - began)
        planned += plan.found
        print(f"{seed:3} {name:42} {times[-1]:5.1f} s  {plan.sentence()}", flush=True)
    median = statistics.median(times)
    print(f"Planned {planned} of {len(times)}; median {median:.1f} s, longest {max(times):.1f} s of CPU time")
    return int(planned < LEAST_SHARE * len(times) or median >= MOST_MEDIAN)


if __name__ == "__main__":
    sys.exit(main())
