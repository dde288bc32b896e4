import subprocess
import sys

INTERRUPTED_IN_A_FINALISER = """
import signal, sys, time
from mfgan_ros import cli

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def command(_):
    Finalised()
    time.sleep(20)

cli._dispatch = command
sys.exit(cli.main([]))
"""


def test_interrupt_that_lands_in_a_finaliser_still_stops_the_command():
    command = [sys.executable, "-c", INTERRUPTED_IN_A_FINALISER]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "mfgan: interrupted\n")
