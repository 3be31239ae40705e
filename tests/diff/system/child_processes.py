"""Forking runs its hooks, and subprocess connects streams and reports failures."""

import os
import subprocess
import sys

os.register_at_fork(before=lambda: print("before", flush=True), after_in_parent=lambda: print("parent"))
if (child := os.fork()) == 0:
    os._exit(7)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

program = "import os, sys; print(input().upper(), os.environ['WORD'], os.getcwd()); sys.exit('failed')"
done = subprocess.run([sys.executable, "-c", program], input=b"hi\n", capture_output=True, env={"WORD": "x"}, cwd="/")
print(done.returncode, done.stdout, done.stderr)
for command, folder in ((["/no/such/program"], None), ([sys.executable], "/no/such/folder")):
    try:
        subprocess.run(command, cwd=folder)
    except OSError as error:
        print(type(error).__name__, error)
