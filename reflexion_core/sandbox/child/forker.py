"""The warm parent on Linux: it has the modules loaded, and forks for each program.

It is sent descriptors and nothing else. So it never holds an attempt, a test or a token, and each
fork starts from the same memory.
"""

import gc
import os
import select
import signal
import socket

_IDLE_S = 300  # Then its memory is given back; the app starts another when it needs one.


def serve(control: int, app: int) -> int:
    """Returns only in a fork, whose standard streams are then its own.

    The value is a descriptor that becomes readable when the app has ended.
    """
    app_ended = os.pidfd_open(app)
    if os.getppid() != app:
        os._exit(0)
    requests = socket.socket(fileno=control)
    poller = select.poll()
    for descriptor in (control, app_ended):
        poller.register(descriptor, select.POLLIN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then collects the forks.
    compile("", "", "exec")  # The first one builds the syntax tree's classes, which is slow.
    gc.freeze()  # A collection in a fork would copy every page that it looked at.
    while [ready for ready, _ in poller.poll(_IDLE_S * 1000)] == [control]:
        descriptors = socket.recv_fds(requests, 1, 2)[1]
        if not descriptors:
            break
        link, output = descriptors
        if os.fork() == 0:
            requests.close()
            _stand_alone(link, output)
            return app_ended
        os.close(link)
        os.close(output)
    os._exit(0)


def _stand_alone(link: int, output: int) -> None:
    """Become what a new process would be, and give the app the means to watch and end it."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    for source, target in ((link, 0), (output, 1), (output, 2)):
        os.dup2(source, target)
    os.close(output)
    itself = os.pidfd_open(os.getpid())
    with socket.socket(fileno=link) as app:
        socket.send_fds(app, [b"."], [itself])
    os.close(itself)
