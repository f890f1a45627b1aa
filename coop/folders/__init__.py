"""The one way in which coop writes a user's files. docs/folders.md gives the rules.

with folders.replacing(path, folders.MODES) as out:     # a result, in the place of the folder's last one
    out.write_json("modes.json", content)
with folders.adding(path, folders.MODES) as out:        # more for that result, such as its page
    out.write_text(out.free_name("report.html"), page)
with folders.single_file(path) as scratch:              # one file, whose name the user chose
    scratch.write_bytes(data)

For a new command that writes a folder:

1. Add a `ResultKind` to `kinds.py`, with the names that programs will read.
2. Call `check(folder, kind)` before the work, as `output_folder` in `cli/options.py` does.
3. Write through `replacing`, or `as_run.replacing` if there is a scenario, and last the file that marks it whole.
4. Pass names of pictures and pages through `out.free_name`, and paths of other files through `files.relative`.
5. To draw after the data is safe, use `adding`, with `held` around both.
6. List the command in `tests/folders/test_every_command.py`.
"""

from coop.folders.access import (
    adding,
    appending,
    check,
    check_file,
    held,
    holds,
    is_ours,
    refuse_inputs,
    replacing,
    single_file,
    write_new,
)
from coop.folders.kinds import (
    COMPARISON,
    IDENTIFICATION,
    MODES,
    PAPER,
    PLAN,
    RUN,
    STABILITY,
    STABILITY_BESIDE,
    SWEEP,
    TUNING,
    VERIFICATION,
    ResultKind,
)
from coop.folders.output import Output

__all__ = [
    "COMPARISON",
    "IDENTIFICATION",
    "MODES",
    "PAPER",
    "PLAN",
    "RUN",
    "STABILITY",
    "STABILITY_BESIDE",
    "SWEEP",
    "TUNING",
    "VERIFICATION",
    "Output",
    "ResultKind",
    "adding",
    "appending",
    "check",
    "check_file",
    "held",
    "holds",
    "is_ours",
    "refuse_inputs",
    "replacing",
    "single_file",
    "write_new",
]
