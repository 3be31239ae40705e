# A zip file runs as a program, also with a comment, and so does a folder inside one.
import subprocess
import sys
import tempfile
import zipfile

with tempfile.TemporaryDirectory() as folder:
    with zipfile.ZipFile(f"{folder}/program.zip", "w") as archive:
        archive.writestr("__main__.py", "print('outer')")
        archive.writestr("inner/__main__.py", "print('inner')")
        archive.comment = b"a comment"
    with open(f"{folder}/plain.py", "w") as plain:
        plain.write("print('plain')")
    for name in ("program.zip", "program.zip/inner", "program.zip/missing", "plain.py", "plain.py/inner"):
        result = subprocess.run([sys.executable, name], cwd=folder, capture_output=True, text=True)
        print(name, result.returncode, result.stdout.strip())
