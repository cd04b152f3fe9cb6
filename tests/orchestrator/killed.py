"""`killed.py MOMENT ARGUMENTS...` is the command line, which gets SIGKILL at an exact moment.

MOMENT is a line of progress, or else the end of a path that is about to be renamed into place.
"""

import os
import signal
import sys

from orchestrator.cli import main

moment = sys.argv.pop(1)
write = sys.stderr.write


def watch_progress(text):
    if text == moment:
        write(text + "\n")
        sys.stderr.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    return write(text)


def watch_renames(event, arguments):
    if event == "os.rename" and "/" in moment and str(arguments[1]).endswith(moment):
        os.kill(os.getpid(), signal.SIGKILL)


sys.stderr.write = watch_progress
sys.addaudithook(watch_renames)
main()
