"""The process that hosts one game. `workers.py` starts it, as the leader of a process group."""

import os
import signal
import sys
import traceback
from multiprocessing.connection import Connection

from cd3t.errors import UserError


def _end_group_with_parent() -> None:
    """Fork a guard that kills this group, game and all, when the parent's end of stdin closes.

    The system closes it however the parent dies, and a process of its own can act on that even
    while the game's code hangs.
    """
    if os.fork() == 0:
        os.closerange(1, os.sysconf("SC_OPEN_MAX"))
        sys.stdin.buffer.read()
        os.killpg(0, signal.SIGKILL)


def serve(connection: Connection) -> None:
    """Build the game that the first message describes, then call its methods as asked."""
    game = None
    reply: object
    while True:
        try:
            method, arguments = connection.recv()
            if game is None:
                game, reply = method(), None
            else:
                reply = getattr(game, method)(*arguments)
        except UserError as error:
            reply = UserError(str(error))
        except Exception:
            reply = RuntimeError(traceback.format_exc())
        connection.send(reply)


if __name__ == "__main__":
    # A cluster signals every process of a job. The parent needs its workers to finish the round.
    for number in (signal.SIGTERM, signal.SIGUSR2):
        signal.signal(number, lambda *_: None)
    _end_group_with_parent()
    descriptor = int(sys.argv.pop())
    os.set_inheritable(descriptor, False)  # or a game would hold the line open after a crash
    serve(Connection(descriptor))
