"""The entry point: it configures the process, then runs the command."""

import gc
import os
import signal
import sys

from spamfilter.process_setup import configure_process

_INTERRUPTED_STATUS = 128 + signal.SIGINT


def main() -> None:
    configure_process()
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    interrupts = _install_interrupt_handler()
    try:
        if "train" in sys.argv:
            from spamfilter.cli.train_queue import wait_if_training

            wait_if_training(sys.argv[1:])
        from spamfilter.cli.group import commands

        commands(prog_name="spamfilter")
    except BaseException as error:
        # Ctrl-C in the middle of an import can surface as any exception.
        is_deliberate = isinstance(error, SystemExit) and error.code != 1
        if interrupts and not is_deliberate:
            sys.exit(_INTERRUPTED_STATUS)
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # there is nothing left to interrupt
        gc.freeze()  # avoids a final collection at exit


def _install_interrupt_handler() -> list[int]:
    """The first Ctrl-C raises KeyboardInterrupt and is added to the list. The second exits."""
    interrupts: list[int] = []
    process_id, default_hook = os.getpid(), sys.unraisablehook

    def handle_interrupt(number: int, _frame: object) -> None:
        if os.getpid() != process_id:  # a forked worker that has not yet set its own handler
            return
        if interrupts:  # the user will not wait for the cleanup
            os._exit(_INTERRUPTED_STATUS)
        interrupts.append(number)
        raise KeyboardInterrupt

    def exit_on_unraisable_interrupt(unraisable: sys.UnraisableHookArgs) -> None:
        """In a finalizer it would be printed and ignored. Exiting at once corrupts no file."""
        if unraisable.exc_type is KeyboardInterrupt:
            os._exit(_INTERRUPTED_STATUS)
        default_hook(unraisable)

    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as in a background job
        signal.signal(signal.SIGINT, handle_interrupt)
        sys.unraisablehook = exit_on_unraisable_interrupt
    return interrupts
