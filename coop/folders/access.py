"""Opening a folder, or a single file, for writing."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from coop.errors import InputError
from coop.folders import kinds, recognition
from coop.folders.change import Change
from coop.folders.kinds import ResultKind
from coop.folders.lock import locked
from coop.folders.output import Output
from coop.folders.record import HIDDEN, FolderRecord, digest, read_record
from coop.formats import files

Place = str | os.PathLike[str]


def _contents(folder: Path, kind: ResultKind) -> FolderRecord:
    """What the folder holds under the record of `kind`. It holds nothing once coop's files have all gone."""
    record = read_record(folder, kind.record)
    if record.holds_anything():
        return record
    recorded = {name for path in (folder / HIDDEN).glob("*.json") for name in read_record(folder, path.stem).files}
    seen = recognition.recognise(folder, kind, recorded)
    return seen if seen.command else FolderRecord(folder, kind.record, files=record.files)


def _enclosing(folder: Path) -> FolderRecord | None:
    """The result of which the folder is a part, as a law's folder is of a comparison."""
    real = Path(os.path.realpath(folder))
    if not os.path.isdir(real) or real.parent == real:
        return None
    record = _contents(real.parent, kinds.COMPARISON)
    inside = (name for name in record.files if name.startswith(f"{real.name}/"))
    return record if any(map(record.owns, inside)) else None


def holds(folder: Place, kind: ResultKind) -> str | None:
    """The command whose result the folder holds where one of `kind` would go, if any."""
    return _contents(Path(folder), kind).command


def is_ours(path: Place) -> bool:
    """Whether a file is a part of its folder's result, and is just as coop wrote it."""
    return _contents(Path(path).parent, kinds.RUN).owns(Path(path).name)


def check(folder: Place, kind: ResultKind, more: Iterable[str] = ()) -> Path:
    """Refuse, before any work is done, a folder into which a result could not be written. Nothing is made.

    Args:
        folder: It need not exist.
        kind: Of the result.
        more: Names that it needs besides the kind's `files`.

    Returns:
        The folder.

    Raises:
        InputError: It is not writable, holds another kind of result, or has a file of the user's under a needed name.
    """
    names = [*kind.files, *more]
    path = _check_kind(folder, kind, names)
    try:
        _check_names(path, kind, names)
    except InputError:  # a file that another coop is just replacing looks like the user's
        with _lock(path, kind, names):
            _check_names(path, kind, names)
    return path


def _check_names(path: Path, kind: ResultKind, names: list[str]) -> None:
    record = _contents(path, kind)
    for name in names:
        record.require_free(name)


def _check_kind(folder: Place, kind: ResultKind, names: list[str]) -> Path:
    """What can be told while another coop is writing there."""
    path = files.check_folder(folder)
    hidden = path / HIDDEN
    if os.path.islink(hidden) or (os.path.lexists(hidden) and not hidden.is_dir()):
        raise InputError(f"{hidden}: is in the way of coop's record of this folder; move it, or choose another place")
    record = _contents(path, kind)
    if kind.record == kinds.RESULT and (whole := _enclosing(path)):
        raise _other_results(path, whole)
    if record.command not in (None, kind.command):
        raise _other_results(path, record)
    for subfolder in {name.partition("/")[0] for name in names if "/" in name}:
        if (inner := read_record(path / subfolder, kinds.RESULT)).holds_anything():
            raise _other_results(path / subfolder, inner)
    return path


def _other_results(folder: Path, record: FolderRecord) -> InputError:
    return InputError(f"{folder}: holds other results, of coop {record.command}; choose another folder")


@contextlib.contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None


@contextlib.contextmanager
def _lock(path: Path, kind: ResultKind, names: list[str]) -> Iterator[None]:
    def while_busy() -> None:
        _check_kind(path, kind, names)
        if kind.journal:
            raise InputError(f"{path}: another coop is writing into this folder; wait, or choose another")

    with contextlib.ExitStack() as stack:
        with _reporting(path):
            stack.enter_context(locked(path / HIDDEN / f"{kind.record}.lock", while_busy))
        yield


@contextlib.contextmanager
def held(folder: Place, kind: ResultKind, more: Iterable[str] = ()) -> Iterator[Path]:
    """`check` a folder, and keep other processes from writing a result there until the block ends.

    Each of the functions below does so for its own block. Hold it around several, such as a result and its plots.
    A study is refused if the folder is held, and anything else waits.
    """
    names = [*kind.files, *more]
    path = _check_kind(folder, kind, names)
    with _lock(path, kind, names):
        _check_kind(path, kind, names)  # the last holder may have left another
        _check_names(path, kind, names)
        yield path


@contextlib.contextmanager
def _changing(record: FolderRecord, kind: ResultKind, shown: Path) -> Iterator[Change]:
    """Messages call what cannot be written `shown`."""
    with _reporting(shown):
        change = Change(record, kind.command)
        try:
            yield change
            change.commit()
        finally:
            change.discard()


@contextlib.contextmanager
def replacing(folder: Place, kind: ResultKind) -> Iterator[Output]:
    """Write a result in the place of the folder's last one, whose files all go but for its journal.

    Raises:
        InputError: `check` refuses the folder, or it cannot be written. The earlier result is then whole.
    """
    with held(folder, kind) as path, _changing(_contents(path, kind), kind, path) as change:
        change.replace_all()
        out = Output(change)
        for name in kind.exports:  # which only repeat the result, and so need no note
            out.remove(name)
        yield out


def _host(folder: Path, kind: ResultKind) -> tuple[Path, ResultKind, str]:
    """The folder, the kind and the prefix of names under which to add to a result. Plans and comparisons hold runs."""
    if kind is kinds.RUN:
        whole = _enclosing(folder)
        if whole and whole.command == kinds.COMPARISON.command:
            return whole.folder, kinds.COMPARISON, f"{Path(os.path.realpath(folder)).name}/"
        if holds(folder, kind) == kinds.PLAN.command:
            return folder, kinds.PLAN, ""
    return folder, kind, ""


@contextlib.contextmanager
def adding(folder: Place, kind: ResultKind) -> Iterator[Output]:
    """Add files to the folder's result, such as its plots. Earlier files stay, unless they are written or removed.

    Raises:
        InputError: The folder holds another kind of result, or cannot be written.
    """
    root, host, prefix = _host(Path(folder), kind)
    with held(root, host.for_additions()), _changing(_contents(root, host), host, Path(folder)) as change:
        yield Output(change, prefix)


@contextlib.contextmanager
def appending(folder: Place, kind: ResultKind) -> Iterator[BinaryIO]:
    """The journal of a study, unbuffered, to read and to append to. It is made if need be."""
    assert kind.journal
    with held(folder, kind, [kind.journal]) as path, contextlib.ExitStack() as stack:
        with _changing(_contents(path, kind), kind, path) as change:
            change.start_journal(kind.journal)
        with _reporting(path / kind.journal):
            file = stack.enter_context((path / kind.journal).open("a+b", buffering=0))
        yield file


def _owner(path: Path, is_folder: bool) -> tuple[FolderRecord, ResultKind, str]:
    """The record and the kind under which a single file is written, and its name there."""
    for kind in (kinds.RUN, kinds.SWEEP):
        if path.name in kind.exports:
            root, host, prefix = _host(path.parent, kind)
            record = _contents(root, host)
            if record.command == host.command:
                return record, host, prefix + path.name
    record = read_record(path.parent, kinds.SINGLE_FILES.record)
    if _is_empty(path, is_folder) or (path.name not in record.files and is_folder and recognition.is_bag(path)):
        record.files[path.name] = [digest(path) or ""]
    return record, kinds.SINGLE_FILES, path.name


def _is_empty(path: Path, is_folder: bool) -> bool:
    """Such as a temporary file, or a folder for a bag, that was made to be filled."""
    if os.path.islink(path):
        return False
    if is_folder:
        return path.is_dir() and not os.listdir(path)
    return path.is_file() and not path.stat().st_size


def check_file(file: Place, inputs: Iterable[Place] = (), *, is_folder: bool = False) -> Path:
    """Refuse, before any work is done, a single file that could not be written. Nothing is made.

    Args:
        file: Neither it nor its folder need exist.
        inputs: The files that it is made from, which it must not replace even if coop wrote them.
        is_folder: Whether it is a folder that counts as one thing, as a ROS bag does.

    Returns:
        Its path.

    Raises:
        InputError: Its folder is not writable, or the name is taken by anything but an earlier single file of coop's.
    """
    path = Path(file)
    advice = "name a new folder" if is_folder else "name a new file"
    if path.name in ("", ".."):
        raise InputError(f"{path}: has no name of its own; {advice}")
    check(path.parent, kinds.SINGLE_FILES)
    with _reporting(path):
        refuse_inputs(path, inputs)
        record, kind, name = _owner(path, is_folder)
        result = _contents(path.parent, kinds.RUN)
        if kind is kinds.SINGLE_FILES and result.owns(name):
            raise InputError(f"{path}: is a part of the result of coop {result.command}; {advice}")
        if record.obstacle(name):
            with held(record.folder, kind.for_additions()):  # as in `check`
                record, _, name = _owner(path, is_folder)
                record.require_free(name, advice)
    return path


def refuse_inputs(path: Path, inputs: Iterable[Place]) -> None:
    """Raise an InputError if `path` is one of the files `inputs`, under any name."""
    if os.path.exists(path) and any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise InputError(f"{path}: is an input, and would be overwritten; choose another place")


@contextlib.contextmanager
def single_file(file: Place, *, is_folder: bool = False) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `file` once the block ends. `is_folder` is `check_file`'s.

    Raises:
        InputError: `check_file` refuses it, its folder does not exist, or it cannot be written.
    """
    path = check_file(file, is_folder=is_folder)
    if not path.parent.is_dir():
        raise InputError(f"{path}: cannot be written: there is no folder {path.parent}")
    record, kind, _ = _owner(path, is_folder)
    with held(record.folder, kind.for_additions()):
        record, kind, name = _owner(path, is_folder)
        with _changing(record, kind, path) as change:
            yield change.scratch_for(name)


def write_new(folder: Place, texts: Mapping[str, str]) -> list[Path]:
    """Write files that are the user's from the start: all of them, or none if any is there already.

    Returns:
        Their paths.
    """
    paths = [Path(folder, name) for name in texts]
    for path in filter(os.path.lexists, paths):
        raise InputError(f"{path}: exists already, and is left as it is; choose another folder")
    files.make_folder(folder)
    with contextlib.ExitStack() as undo:
        for path, text in zip(paths, texts.values()):
            with _reporting(path), path.open("x", encoding="utf-8", newline="") as stream:
                undo.callback(path.unlink)
                stream.write(text)
        undo.pop_all()
    return paths
