"""faulthandler names the running function after a fatal signal and after a timeout."""

import subprocess
import sys

PROGRAM = """import faulthandler, os, resource, time
def work():
    {}
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
faulthandler.enable(c_stack=False)
work()"""
for action in ("os.abort()", "faulthandler.dump_traceback_later(0.05, exit=True); time.sleep(60)"):
    done = subprocess.run([sys.executable, "-c", PROGRAM.format(action)], capture_output=True, text=True)
    print(done.returncode, [line for line in done.stderr.splitlines() if line.startswith(("Fatal", "Time", "  File"))])
