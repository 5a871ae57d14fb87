"""Run a command, and end it with all that it started when our standard input closes.

The parent holds the other end of that pipe. The system closes it however the parent dies, so nothing is orphaned.
Usage: python guard.py PROGRAM [ARGUMENT...]
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

GRACE_SECONDS = 2.0
_ending = threading.Lock()  # A second signal would cut short the tidying up that the first began.


def _end(child: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True, check=False)
        return
    with _ending, contextlib.suppress(ProcessLookupError, PermissionError):
        for request in (signal.SIGTERM, signal.SIGKILL):
            os.killpg(child.pid, request)
            # All of the group gets time: a container's client has to pass the signal on, and a GPU to be let go.
            deadline = time.monotonic() + GRACE_SECONDS
            while time.monotonic() < deadline:
                os.killpg(child.pid, 0)  # Raises once the last of them is gone.
                time.sleep(0.02)


def _watch(child: "subprocess.Popen[bytes]") -> None:
    os.read(0, 1)
    _end(child)


def main(command: list[str]) -> int:
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        print(f"{command[0]} could not be started: {error.strerror}", file=sys.stderr)
        return 127
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=_end, args=(child,), daemon=True).start())
    threading.Thread(target=_watch, args=(child,), daemon=True).start()
    code = child.wait()
    _end(child)  # Whatever it left running.
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
