"""Requests to end that are not Ctrl-C: `kill`, and a terminal that closes."""

import os
import signal
import stat


def ending_signals() -> list[signal.Signals]:
    """Those that this system has, less any that the user has turned off, as `nohup` does."""
    known = (getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name))
    return [number for number in known if signal.getsignal(number) is not signal.SIG_IGN]


def leave_terminal() -> None:
    """Writing to a terminal that has closed would fail, and with it the rest of the work."""
    for descriptor in (1, 2):
        if stat.S_ISCHR(os.fstat(descriptor).st_mode):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def end_as_on_ctrl_c() -> None:
    """So that any command saves what it has finished, and leaves no partial file."""

    def handle(number: int, _: object) -> None:
        if number != signal.SIGTERM:
            leave_terminal()
        signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in ending_signals():
        signal.signal(number, handle)
