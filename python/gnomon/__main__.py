"""The `gnomon` command, which the wheel holds as programs of its own."""

import os
import signal
import sys


def main() -> None:
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores them, and so would the command.
        signal.signal(number, signal.SIG_DFL)
    command = os.path.join(os.path.dirname(__file__), "lib", "gnomon", "gnomon")
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
