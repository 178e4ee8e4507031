"""Running a command, and turning whatever ends it into one line and an exit status."""

import io
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

from .arguments import make_parser
from .outputs import ReaderLeft

# Exit statuses. Shells report a signal as 128 plus its number.
MISTAKE = 2
INTERRUPTED = 130
READER_LEFT = 141
TERMINATED = 143


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a run as Ctrl-C does."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command.

    Parameters
    ----------
    arguments : list of str, optional
        By default, the program's own.

    Returns
    -------
    int
        0; 1 if no point is feasible; 2 after a mistake; 130 after Ctrl-C; 141 if an output's reader has
        left; 143 after SIGTERM.
    """
    options = make_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that its encoding lacks
    former_handler = signal.signal(signal.SIGTERM, _terminate)
    try:
        return options.run(options)
    except ReaderLeft:
        return READER_LEFT
    except _Terminated:
        print("moosolve: terminated", file=sys.stderr)
        return TERMINATED
    except KeyboardInterrupt:
        print("moosolve: interrupted", file=sys.stderr)
        return INTERRUPTED
    except (Exception, SystemExit) as error:
        print(f"moosolve: error: {_one_line(error, options.problem)}", file=sys.stderr)
        return MISTAKE
    finally:
        signal.signal(signal.SIGTERM, former_handler)


def _terminate(*_: Any) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # `timeout` sends a second one, which would cut the saving short
    raise _Terminated


def _one_line(error: BaseException, file: str) -> str:
    """The message, and where the user's file was when it came."""
    message = str(error) or type(error).__name__
    if isinstance(error, SystemExit):
        message = (
            f"the problem's code called sys.exit({error.code!r}); "
            'keep what only a script should do under `if __name__ == "__main__":`'
        )
    message = " ".join(message.split())
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    if not frames:
        return message
    return f"{message} ({type(error).__name__} in {file}, line {frames[-1].lineno})"
