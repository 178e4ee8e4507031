"""Writing an output so that a failure never destroys the old one."""

import io
import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

PathLike = str | os.PathLike
Writer = Callable[[IO[bytes]], Any]

STDOUT = 1
STDERR = 2


def write_atomically(path: PathLike, write: Writer) -> None:
    """Replace a file only once its new content is whole. A pipe, a device or a standard stream is written through."""
    for descriptor in (STDOUT, STDERR):
        if is_open_as(path, descriptor):
            # Opening it by name would truncate a file to which the shell has redirected the stream.
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(_content(write))
            return
    if is_stream(path):
        Path(path).write_bytes(_content(write))
    else:
        _replace(path, write)


def require_replaceable(path: PathLike) -> None:
    """Refuse, before a run, a path that could not be written again and again."""
    if not isinstance(path, PathLike):
        raise TypeError(f"checkpoint must be a path, not {path!r:.60}")
    if is_stream(path) or not os.access(Path(path).resolve().parent, os.W_OK):
        raise ValueError(f"cannot keep a checkpoint at {path}: it needs a plain file in a folder that can be written")


def is_open_as(path: PathLike, descriptor: int) -> bool:
    """Whether the path leads to what this file descriptor has open."""
    with suppress(OSError):  # no such file, or a closed descriptor
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    return False


def is_stream(path: PathLike) -> bool:
    """Whether the path is a pipe or a device, which a new file must not replace."""
    return os.path.exists(path) and not os.path.isfile(path)


def _content(write: Writer) -> bytes:
    """What a writer writes. Some writers seek, which a stream cannot do."""
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def _replace(path: PathLike, write: Writer) -> None:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {target.parent} does not exist")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
