"""The `crsom` command. However it ends, the user gets one message and no traceback."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from cyclopts import CycloptsError

from crsom.cli.commands import app
from crsom.cli.terminal import Terminal
from crsom.errors import InputError

# Exit statuses. The last two follow the shell's convention: 128 plus SIGINT, and plus SIGPIPE.
FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    terminal = Terminal()
    # SIGTERM raises KeyboardInterrupt, as Ctrl-C does, so that temporary files are removed.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        command, bound, unbound = app.parse_args(arguments, print_error=False, exit_on_error=False)
        with warnings.catch_warnings(action="ignore"):
            command(*bound.args, **bound.kwargs, **dict.fromkeys(unbound, terminal))
        sys.stdout.flush()
        return 0
    except CycloptsError as error:
        status, message = MISUSED, f"{error} See crsom --help."
    except (InputError, ImportError) as error:
        status, message = FAILED, str(error)
    except KeyboardInterrupt:
        status, message = INTERRUPTED, "Interrupted."
    except MemoryError:
        status, message = FAILED, "Out of memory. Try a smaller --grid, or --drop some columns."
    except BrokenPipeError:
        status, message = PIPE_CLOSED, "The output was closed before all of it was written."
    except OSError as error:
        status, message = FAILED, f"{error.strerror or error}: {error.filename or 'the output'}."
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    with suppress(OSError):
        terminal.error(message)
    _abandon_broken_streams()
    return status


def _abandon_broken_streams() -> None:
    """Redirect a standard stream that cannot be flushed to the null device.

    Python flushes these streams again as it exits, and would report the error a second time.
    """
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
